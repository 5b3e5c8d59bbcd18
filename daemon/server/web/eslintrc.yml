# Debian 12's ESLint predates ?. and ??, so the page does without them.
root: true
extends: eslint:recommended
env: { browser: true, es6: true }
parserOptions: { ecmaVersion: 2019, sourceType: module }
rules:
  eqeqeq: error
  max-len: [error, { code: 110, tabWidth: 4 }]
  no-eval: error
  no-implied-eval: error
  no-restricted-properties: # Other people's names must stay text.
    - error
    - property: innerHTML
    - property: outerHTML
    - property: insertAdjacentHTML
  no-shadow: error
  no-var: error
  prefer-const: error
  quotes: [error, double]
  semi: error
