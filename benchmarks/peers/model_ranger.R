# Leave-one-study-out with ranger's 500-tree forest on log shares: model_ranger.R COUNTS SAMPLES
suppressMessages(library(ranger))
files <- commandArgs(trailingOnly = TRUE)
counts <- as.matrix(read.delim(files[1], row.names = 1))
sheet <- read.delim(files[2], row.names = 1)[rownames(counts), ]
x <- log10(counts / rowSums(counts) + 1e-4)
y <- factor(sheet$ibd)
for (study in unique(sheet$study)) {
  held <- sheet$study == study
  forest <- ranger(x = x[!held, ], y = y[!held], probability = TRUE, min.node.size = 10, oob.error = FALSE, seed = 1)
  cat(study, mean(predict(forest, x[held, ])$predictions[, "IBD"]), "\n")
}
