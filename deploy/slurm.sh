#!/bin/bash
# Runs one search on all nodes of a SLURM job. Its arguments are those of `pinnsmith search`:
#
#   sbatch --nodes=4 deploy/slurm.sh allen-cahn --trials 500
#
#SBATCH --job-name=pinnsmith
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

fail() {
    echo "error: $*" >&2
    exit 2
}

host=$(getent ahostsv4 "${PINNSMITH_HEAD:-$SLURMD_NODENAME}" | awk 'NR == 1 { print $1 }') ||
    fail "this node's name has no address. Set PINNSMITH_HEAD."
port=$((20000 + SLURM_JOB_ID % 10000)) # jobs can share a node
if ((SLURM_JOB_NUM_NODES > 1)); then
    [[ -n ${PINNSMITH_STORAGE:-} ]] || fail "several nodes need PostgreSQL. Set PINNSMITH_STORAGE."
    [[ $host != 127.* ]] || fail "the other nodes cannot reach this one at $host. Set PINNSMITH_HEAD."
fi

# A new token for each job. It travels in the environment, which other users cannot read.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN

pinnsmith cluster head --host "$host" --port "$port" &
head=$!
trap 'scancel --quiet --signal=TERM "$SLURM_JOB_ID" || true; kill "$head" 2>/dev/null || true; wait' EXIT
until (: <"/dev/tcp/$host/$port") 2>/dev/null; do
    kill -0 "$head" 2>/dev/null || fail "the head did not start."
    sleep 1
done

srun --export=ALL --no-kill --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    pinnsmith cluster join "$host:$port" --wait --cpus "$SLURM_CPUS_PER_TASK" &

# A minute before the time limit, the search hands its trials back. The same job, submitted again, resumes it.
pinnsmith search "$@" --ray "$host:$port" &
search=$!
trap 'kill "$search"; wait "$search"' TERM
wait "$search"
