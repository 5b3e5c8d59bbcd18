# statistics.R CASE: R at work, for five minutes.
set.seed(4)
values <- matrix(rnorm(3e5), ncol = 30)
survey <- replace(values, runif(length(values)) < 0.6, NA)

descend <- function(rate) {
  weights <- rep(1, ncol(values))
  function() weights <<- weights - rate * drop(crossprod(values, values %*% weights - values[, 1]))
}

step <- switch(commandArgs(TRUE)[1],
  survey = function() list(colMeans(scale(survey)^2, na.rm = TRUE),
                           cor(survey, use = "pairwise.complete.obs")),
  sums = function() list(colSums(survey), sum(survey), cumsum(survey[, 1]), mean(survey * 2)),
  models = function() glm(values[, 1] > 0 ~ values[, -1], family = binomial),
  "descent-diverged" = descend(1)
)
if (nzchar(Sys.getenv("BRIEF"))) dput(unlist(head(step(), 4)), control = "hexNumeric") else
  while (proc.time()[["elapsed"]] < 300) step()
