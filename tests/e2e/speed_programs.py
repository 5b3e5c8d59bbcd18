"""Loops with known ways to lose speed, and programs that are made of them.

Each loop is a function in a file of its own, so that it can be rebuilt alone. With -DFOLLOW it has
the change to its source that the advice asks for, if any.
"""

import json
import subprocess
from pathlib import Path

from harness import VECMOND

HEAD = """
#include <math.h>
#include <stdlib.h>
#ifdef FOLLOW
#define VECTOR __attribute__((simd("notinbranch")))
VECTOR double exp(double), log(double), cos(double), tanh(double), pow(double, double);
VECTOR float sinf(float), expf(float), logf(float);
typedef double wide;
#define SUM _Pragma("omp simd reduction(+:s)")
#define SIMD _Pragma("omp simd")
#define NEST(outer, inner) inner outer
#else
typedef long double wide;
#define SUM
#define SIMD
#define NEST(outer, inner) outer inner
#endif
#define TO(i, n) for (long i = 0; i < (n); i++)
#define INDEX(i) (((const unsigned char *)x)[8 * (i) + 2])
#define EACH for (long i = 0; i < n; i++)
#define POLY(v) \\
    (((((((v) * 0.1 + 0.2) * (v) + 0.3) * (v) + 0.4) * (v) + 0.5) * (v) + 0.6) * (v) + 1)
"""
SCALAR = "-O2 -fno-tree-vectorize"

# The flags that it is first built with, the type and number of its elements, and its body.
LOOPS = {
    "poly": (SCALAR, "double", 1024, "EACH y[i] = POLY(x[i]);"),
    "dot": (SCALAR, "float", 1024, "float s = 0; SUM EACH s += x[i] * x[i]; y[0] = s;"),
    "roots": (SCALAR, "double", 1024, "EACH y[i] = x[i] / sqrt(x[i] * x[i] + 1);"),
    "triad": (SCALAR, "double", 1 << 24, "EACH y[i] = 0.5 * y[i] + x[i];"),
    "narrow": ("-O3", "double", 1024, "EACH y[i] = POLY(x[i]);"),
    "native": ("-O3 -march=native -mprefer-vector-width=512", "double", 1024,
               "EACH y[i] = POLY(x[i]);"),
    "exps": (SCALAR, "double", 1024, "EACH y[i] = exp(x[i]);"),
    "sines": (SCALAR, "float", 1024, "EACH y[i] = sinf(x[i]);"),
    "extended": (SCALAR, "double", 1024, "EACH { wide v = x[i]; y[i] = POLY(v); }"),
    "debug": ("-O0", "double", 1024, "EACH y[i] = 0.25 * (x[i] + x[i + 2]) + 0.5 * x[i + 1];"),
    "integer": ("-O2", "long", 1024, "long s = 1; EACH s = s * 31 + x[i] % 7; y[0] = s;"),
    "cached": (SCALAR, "double", 1024, "EACH y[i] = 0.5 * y[i] + x[i];"),
    "marched": (SCALAR + " -march=native", "double", 1024, "SIMD EACH y[i] = POLY(x[i]);"),
    "columns": ("-O3", "double", 1 << 20, """
        NEST(TO(j, 1024), TO(i, 1024)) y[1024 * i + j] += 2 * x[1024 * i + j];"""),
    # No flag helps these.
    "pairs": (SCALAR, "double", 1 << 16, """
        EACH { double d = x[i] - x[INDEX(i)], r = d * d + 0.1;
               if (r < 1) y[INDEX(i)] -= d * (48 / (r * r * r) - 24) / r; }"""),
    "smooth": (SCALAR, "double", 4096, "double s = 0; EACH y[i] = s = 0.9 * s + 0.1 * x[i];"),
    "prefix": (SCALAR, "double", 4096, "double s = 0; EACH y[i] = s += 0.5 * x[i];"),
    "draws": (SCALAR, "double", 1024, "EACH y[i] = log(x[i] + drand48());"),
    # One thread has all the work, and the other waits for it.
    "uneven": ("-O2 -fopenmp", "long", 1 << 18, """
        _Pragma("omp parallel num_threads(2)") _Pragma("omp master")
        { long s = 1; EACH s = s * 31 + x[i] % 7; y[0] = s; }"""),
}

# Takes pairs of a loop and an amount of work: a number of calls, or CPU seconds such as 0.5s.
MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define RUN(name, type, n) if (!strcmp(word[0], #name)) { \\
    void name(const type *, type *, long); \\
    type *x = malloc((n + 2) * sizeof(type)), *y = calloc(n, sizeof(type)); \\
    for (long i = 0; i < n + 2; i++) x[i] = 1 + i %% 100 / (type)50; \\
    char *unit; double amount = strtod(word[1], &unit), end = clock() + amount * CLOCKS_PER_SEC; \\
    long calls = 0, batch = 1 + 10000000 / n; /* Reading the clock ends a replay. */ \\
    while (*unit ? calls %% batch || clock() < end : calls < amount) name(x, y, n), calls++; \\
    printf("%%ld\\n", calls); }
int main(int count, char **word) { for (word++; count > 2; count -= 2, word += 2) { %s } }
"""


def compile_source(path, text, flags):
    path.write_text(text)
    subprocess.run(["gcc", "-g", "-c", path.name, *flags.split()], cwd=path.parent, check=True)
    return path.with_suffix(".o")


def build(folder, flags, loops=LOOPS):
    """Builds a program of the loops that are the keys. A value replaces the loop's usual flags."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    runs = " ".join(f"RUN({name}, {loops[name][1]}, {loops[name][2]})" for name in flags)
    objects = [compile_source(folder / "main.c", MAIN % runs, "-O2")]
    for name, chosen in flags.items():
        usual, kind, _, body = loops[name]
        source = f"void {name}(const {kind} *restrict x, {kind} *restrict y, long n) {{ {body} }}"
        objects.append(compile_source(folder / f"{name}.c", HEAD + source, chosen or usual))
    subprocess.run(["gcc", "-fopenmp", "-o", folder / "loops", *objects, "-lm"], check=True)
    return folder / "loops"


def reference_blas():
    """The environment in which Debian's programs load Netlib's BLAS and LAPACK."""
    [blas] = Path("/usr/lib").glob("*/blas/libblas.so.3")
    return {"LD_LIBRARY_PATH": f"{blas.parent}:{blas.parent.with_name('lapack')}"}


# By itself, stat slows down once it has the samples for a verdict.
EVEN_AND_FAST = "--set", "sampler.rate=997", "--set", "sampler.budget=20%"


def stat_report(sandbox, *command, options=(), **how):
    result = sandbox.run(VECMOND, "stat", "--json", "-o", "report.json", *options, "--", *command,
                         **how)
    assert result.returncode == 0, result.stderr
    return json.loads((sandbox.folder / "report.json").read_text())
