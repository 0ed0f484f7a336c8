# TABLE: cv.glmnet with alpha 0, 0.5 and 1, timed without loading.
suppressMessages(library(glmnet))
table <- read.csv(commandArgs(TRUE)[1], check.names = FALSE)
x <- Matrix(as.matrix(table[, grepl(":", names(table))]), sparse = TRUE)
took <- system.time(for (alpha in c(0, 0.5, 1)) cv.glmnet(x, table$status, family = "binomial", alpha = alpha))
message("seconds=", took[["elapsed"]])
