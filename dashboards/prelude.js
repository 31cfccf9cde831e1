// Runs before optuna-dashboard's script, whose edits in upstream.py call these functions.

document.head.appendChild(document.createElement("style")).textContent = `
  .MuiCardContent-root :is(p, li) a:not([class]) { color: inherit; font-weight: bold }
  .MuiCardContent-root table:not([class]) :is(th, td) { padding: 0.15em 1.2em 0.15em 0; text-align: left }
  .MuiGrid-grid-xs-6 table.MuiTable-root { min-width: 0 }
  .MuiGrid-grid-xs-6 td.MuiTableCell-root + td { overflow-wrap: anywhere }
  .MuiBox-root > p.MuiTypography-root { max-width: 60vw; overflow-wrap: break-word }
`;

const isPruned = (trial) => trial.state === "Pruned";

function prunedMarks(trials) {
  if (!trials.some(isPruned)) return {};
  return {
    symbol: trials.map((trial) => (isPruned(trial) ? "x-thin-open" : "circle")),
    color: trials.map((trial) => (isPruned(trial) ? "#d9730d" : "#2f86c9")),
    opacity: 1,
    line: { width: trials.map((trial) => (isPruned(trial) ? 1.5 : 0)) },
  };
}

function prunedKey(studies) {
  if (!studies.some((study) => study.trials.some(isPruned))) return "";
  return ' (<span style="color:#2f86c9">●</span> complete, <span style="color:#d9730d">×</span> pruned)';
}

const seen = new Map();

function notice(id, { began, objective_names }) {
  // The page keeps the trials that it has fetched, and SQLite gives a new study the id of a deleted one.
  if (seen.get(id)?.began && seen.get(id).began !== began) location.reload();
  seen.set(id, { began, names: objective_names });
}

function valueName(otherwise) {
  const names = seen.get(Number(location.pathname.match(/\/studies\/(\d+)/)?.[1]))?.names;
  return names?.length === 1 ? names[0] : otherwise;
}
