# ha_vegan.R permanova|chao1 COUNTS SAMPLES: PERMANOVA by study and response on all cores, or Chao1 over 100 rarefactions.
suppressMessages(library(vegan))
arguments <- commandArgs(TRUE)
counts <- as.matrix(read.delim(arguments[2], row.names = 1, check.names = FALSE))
samples <- read.delim(arguments[3], row.names = 1)[rownames(counts), ]
if (arguments[1] == "permanova") {
  logs <- log1p(counts)
  distances <- dist(logs - rowMeans(logs))
  start <- Sys.time()
  print(adonis2(distances ~ study + response, samples, 9999, by = "terms", parallel = parallel::detectCores()))
  if (length(arguments) > 3) message("seconds=", as.numeric(Sys.time() - start, units = "secs"))
} else {
  deep <- counts[rowSums(counts) >= 1000, ]
  richness <- parallel::mclapply(1:100, function(draw) estimateR(rrarefy(deep, 1000))["S.chao1", ], mc.cores = parallel::detectCores())
  print(cbind(apply(simplify2array(richness), 1, median), diversity(deep)))
}
