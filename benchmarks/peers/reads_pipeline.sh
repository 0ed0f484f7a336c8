#!/bin/bash
# The paper's pipeline as a shell script on all cores: reads_pipeline.sh FOLDER [ASVS.fasta]
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

clean() {
    sample=$(basename "$1" _R1.fastq.gz)
    out="$2/$sample"
    fastp -i "$1" -I "${1/_R1./_R2.}" --merge --merged_out "$out.fastq" --dont_eval_duplication --thread 1 \
        --json "$out.json" --html "$out.html" 2>/dev/null
    awk 'NR % 4 == 3 { $0 = "+" } 1' "$out.fastq" |
        vsearch --quiet --fastq_filter - --fastq_stripleft 20 --fastq_stripright 20 --fastq_maxee 5 \
            --fastq_minlen 180 --fastaout - |
        vsearch --quiet --derep_fulllength - --sizeout --relabel "$sample." --output "$out.reads"
}
export -f clean
printf '%s\n' "$1"/*_R1.fastq.gz | xargs -P "$(nproc)" -I {} bash -c 'clean "$@"' _ {} "$work"
cat "$work"/*.reads >"$work/all.fasta"

asvs=${2:-$work/asvs.fasta}
if [ $# -lt 2 ]; then
    vsearch --quiet --derep_fulllength "$work/all.fasta" --sizein --sizeout --output "$work/uniques.fasta"
    vsearch --quiet --cluster_unoise "$work/uniques.fasta" --minsize 5 --sizein --sizeout --centroids "$work/denoised.fasta"
    vsearch --quiet --uchime3_denovo "$work/denoised.fasta" --relabel ASV --nonchimeras "$asvs"
fi
vsearch --quiet --usearch_global "$work/all.fasta" --db "$asvs" --id 0.97 --sizein --qmask none --dbmask none \
    --otutabout otutab.tsv
