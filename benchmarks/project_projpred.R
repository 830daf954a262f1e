# The peer of `uncurse project`: rstanarm's regularised horseshoe, then projpred.
# Usage: Rscript project_projpred.R fit|kfold|loo|unvalidated TABLE OUTCOME FAMILY FOLDER [MAX_SIZE]
# `fit` saves the reference model and its draws in FOLDER; the others search on it.
suppressMessages({library(rstanarm); library(projpred)})
arguments <- commandArgs(trailingOnly = TRUE)
stage <- arguments[1]
table <- read.csv(arguments[2])
outcome <- arguments[3]
family <- arguments[4]
inside <- function(name) file.path(arguments[5], name)
save <- function(values, name) write.csv(values, inside(name), row.names = FALSE)
options(mc.cores = 2)

if (stage == "fit") {
  terms <- setdiff(names(table), outcome)
  expected <- min(length(terms) / 2, 5)
  scale <- expected / (length(terms) - expected) / sqrt(nrow(table))
  seconds <- system.time(fit <- do.call(stan_glm, list(
    reformulate(terms, outcome), data = table, family = family,
    prior = hs(global_scale = scale), iter = 1000, seed = 1, refresh = 0
  )))
  saveRDS(fit, inside("fit.rds"))
  save(as.matrix(fit), "draws.csv")
} else {
  fit <- readRDS(inside("fit.rds"))
  seconds <- system.time(search <- cv_varsel(
    fit, method = "forward", cv_method = if (stage == "kfold") "kfold" else "LOO",
    validate_search = stage != "unvalidated", nterms_max = as.integer(arguments[6]),
    seed = 1, verbose = FALSE
  ))
  sizes <- summary(search, stats = "elpd", type = c("mean", "se", "diff", "diff.se"))$selection
  save(sizes, paste0(stage, ".csv"))
  if (stage == "unvalidated") {
    kept <- solution_terms(search)[1:3]
    save(as.matrix(project(fit, solution_terms = kept, ndraws = 1000)), "projected.csv")
  }
}
cat(seconds[["elapsed"]], "\n")
