// The Cost view.

import { entityLink, labelLink, link, query } from "./address.js";
import { chartCard, coloured } from "./charts.js";
import { el } from "./dom.js";
import { activeFilters, select } from "./filters.js";
import { day, money, period, ratio, whole } from "./format.js";
import {
  bar,
  card,
  code,
  flags,
  legend,
  muted,
  nothing,
  remarks,
  row,
  someOf,
  table,
  tile,
  tiles,
  welcome,
} from "./parts.js";

const PARTS = [
  ["Used", "used"],
  ["Idle", "idle"],
  ["Unexplained", "rest"],
];
const STATUS = { ok: ["on track", "good"], at_risk: ["at risk", "warning"], over: ["over", "critical"] };

export const howToPrice = () => [
  "Start this page with ",
  code("--bill FILE"),
  ", an export from Azure Cost Management, or with ",
  code("--prices CARD"),
  ", which ",
  code("batchmeter prices --region REGION"),
  " makes.",
];

export const howToSample = () => [
  "Nodes are known from samples, which ",
  code("batchmeter serve"),
  " and ",
  code("batchmeter collect --occupancy"),
  " take.",
];

export const amount = (text, currency) =>
  text === null ? "Unpriced" : [text, " ", el("small", null, currency)];

export function labelChooser({ label, choices }) {
  const names = [...choices.labels.map(([name]) => name), label];
  return (
    new Set(names).size > 1 &&
    select(
      "by",
      names.map((name) => [name, `by ${name}`]),
      label,
      { "aria-label": "Group by label" },
    )
  );
}

function change(now, before) {
  if (now === null || before === null || before === undefined) return "";
  if (before <= 0) return now > 0 ? "new" : "";
  const share = now / before - 1;
  return Math.abs(share) < 0.0005 ? "0%" : `${share > 0 ? "+" : "−"}${ratio(Math.abs(share))}`;
}

function headline({ groups: { total, rows }, before, currency, label, pending }) {
  const share = (index) => (total.amount ? `${ratio(total.parts[index] / total.amount)} ` : "");
  const against = before
    ? `${change(total.amount, before.amount)} against ${money(before.cost)} in the period before`
    : pending
      ? "Comparing…"
      : "No earlier period to compare with";
  const top =
    rows.length > 1 && rows.find(({ names, amount }) => names.length && names[0] !== null && amount > 0);
  return tiles(
    tile("Total cost", [amount(total.cost, currency), flags(total.flags)], against),
    top &&
      tile(
        "Spent most",
        el("bdi", null, top.names[0] || "(empty)"),
        `${top.cost} ${currency}, the costliest `,
        el("bdi", null, label ?? "account"),
      ),
    tile("Used", amount(total.used, currency), share(0), "was occupied by jobs"),
    tile("Idle", amount(total.idle, currency), share(1), "was wasted. ", link({ view: "pools" }, "See why")),
    total.parts[2] !== 0 &&
      tile("Unexplained", amount(total.unexplained, currency), share(2), "is not accounted for"),
  );
}

function costCard(title, [heading, name], found, { currency }, { before, ...options }) {
  const { rows, total, count } = found;
  const named = rows.filter(({ names }) => names.length);
  const barred = named.filter(({ names }) => heading !== "Job" || names[1] !== null); // it would dwarf every job
  const most = Math.max(...barred.map(({ amount }) => amount ?? 0));
  const earlier = (each) => (each === total ? before.amount : before.rows[rows.indexOf(each)]);
  const columns = [
    [
      heading,
      (each) => [
        each.names.length ? name(each) : muted(`${whole(count - named.length)} more`),
        flags(each.flags),
      ],
    ],
    [
      "",
      (each) =>
        barred.includes(each) &&
        bar(
          PARTS.map(([, colour], n) => [colour, each.parts[n]]),
          most,
        ),
      "roomy",
    ],
    ["Used", (each) => money(each.used), "optional"],
    ["Idle", (each) => money(each.idle)],
    total.parts[2] !== 0 && ["Unexplained", (each) => money(each.unexplained), "optional"],
    [`Cost ${currency}`, (each) => money(each.cost), "main"],
    before && ["Change", (each) => change(each.amount, earlier(each)), "optional"],
  ];
  const keys = PARTS.slice(0, total.parts[2] ? 3 : 2).map(([name, colour]) => ({ name, colour }));
  const compared =
    before &&
    el(
      "p.footnote.optional",
      null,
      `Change is against ${period(before.since, before.until)}.`,
      flags(before.flags),
    );
  return card(
    title,
    {
      about: someOf(named.length, count),
      ...options,
      extra: [options.extra, el("div.keys.roomy", null, legend(keys))],
    },
    table(columns, rows, { key: (each) => each.names, total, style: "ranking" }),
    compared,
  );
}

function groupsCard(view) {
  const { label, groups, before } = view;
  const name = ({ names: [value] }) => {
    if (label === null) return link({ account: value }, value);
    return value === null
      ? muted("No ", el("bdi", null, label))
      : labelLink(label, value, value || "(empty)");
  };
  const options = { before, csv: ["cost", { by: label }], extra: label !== null && labelChooser(view) };
  return costCard(`Cost by ${label ?? "account"}`, [label ?? "Account", name], groups, view, options);
}

function breakdown(view) {
  const account = ([name]) => view.choices.accounts.length > 1 && muted(" ", name);
  const pool = ({ names, entity }) => {
    if (names[1] === null) return muted("No pool");
    const isChosen = entity && query().get("pool")?.toLowerCase() === names[1].toLowerCase();
    return [isChosen ? entityLink(entity, names[1]) : link({ pool: names[1] }, names[1]), account(names)];
  };
  const job = ({ names, entity }) => [
    names[1] === null ? muted("Left with the pools") : entityLink(entity, names[1]),
    account(names),
  ];
  return row(
    "breakdown",
    costCard("Cost by pool", ["Pool", pool], view.pools, view, { csv: ["cost-by-pool"] }),
    costCard("Cost by job", ["Job", job], view.jobs, view, { csv: ["cost-by-job"] }),
  );
}

function overTime({ chart, label, currency, newest, now }) {
  const series = coloured(
    label,
    chart.layers.map(({ names, values }) => [names[0], values]),
  );
  const bars = { ...chart, layers: null, settled: Math.min(now, newest ?? now) };
  const about = `${currency} for each ${chart.unit === "time" ? "hour" : chart.unit}`;
  return chartCard("Cost over time", { about, bars, series, named: true, format: ",.2f", style: "tall" });
}

function budgetsCard({ budgets, currency }) {
  if (!budgets.length) {
    return card(
      "Budgets",
      {},
      nothing("To see forecasts here, start this page with ", code("--budgets FILE"), "."),
    );
  }
  const budget = ({ name, span, status, amount, spent, forecast, parts, flags: found }) => {
    const [word, tone] = STATUS[status] ?? ["unknown", "warning"];
    const lengths = [
      [tone, parts[1]],
      ["others", Math.min(parts[2], parts[0]) - parts[1]],
    ];
    return el(
      "li",
      { "data-key": name },
      el(
        "div.line",
        null,
        el("b", null, el("bdi", null, name)),
        el(`span.badge.${tone}`, null, word),
        flags(found),
        muted(`${day(span[0])} to ${day(span[1] - 1)}`),
      ),
      bar(lengths, parts[0]),
      el(
        "p",
        null,
        `${money(spent)} of ${amount} ${currency} spent; `,
        forecast === null ? "no forecast yet" : `forecast ${forecast}`,
      ),
    );
  };
  const about = "in their current periods, whatever the filters";
  return card("Budgets", { about, csv: ["budgets"] }, el("ul.budgets", null, budgets.map(budget)));
}

export function costPage(view) {
  if (!view.priced) return welcome("Cost needs prices", howToPrice());
  const budgets = view.budgets && budgetsCard(view);
  if (!view.groups.rows.length) {
    const why = activeFilters(["account", "pool"]).length
      ? "No cost matches these filters"
      : "No cost on these dates";
    return [welcome(why, "Cost comes from the pools' nodes, or from a bill. ", howToSample()), budgets];
  }
  return [
    headline(view),
    row("lead", groupsCard(view), overTime(view)),
    view.budgets?.length > 0 && budgets,
    view.pools && breakdown(view),
    remarks(view.remarks),
    view.budgets?.length === 0 && budgets,
  ];
}
