// The Pools view.

import { entityLink, link, query } from "./address.js";
import { nodesChart } from "./charts.js";
import { amount, howToPrice, howToSample } from "./cost.js";
import { el } from "./dom.js";
import { duration, money, number, ratio } from "./format.js";
import { bar, card, flags, muted, nothing, remarks, someOf, table, tile, tiles } from "./parts.js";

function headline({ waste: { total }, currency }) {
  return tiles(
    tile(
      "Idle",
      [amount(total.idle, currency), flags(total.flags)],
      `${ratio(total.idle_share)} of ${money(total.cost)} ${currency}`,
    ),
    tile("Nodes without a task", amount(total.idle_nodes, currency), "Scale down sooner"),
    tile(
      "Free slots on busy nodes",
      amount(total.empty_slots, currency),
      "Pack tighter, or take a smaller size",
    ),
    tile("Spot nodes", ratio(total.spot_share), "of all node time"),
  );
}

function wasteCard({ waste: { rows, total, count }, currency, choices }) {
  const named = rows.filter(({ names }) => names.length).length;
  const pool = ({ names: [account, name], flags: found, advice }) => [
    name === undefined
      ? muted(`${count - named} more`)
      : name === null
        ? muted("No pool")
        : link({ pool: name }, name),
    choices.accounts.length > 1 && muted(" ", account),
    flags(found),
    advice && el("p.advice", null, advice),
  ];
  const columns = [
    ["Pool, and what to do", pool],
    [`Cost ${currency}`, (each) => money(each.cost), "optional"],
    ["Idle", (each) => money(each.idle), "main"],
    ["Share", (each) => ratio(each.idle_share), "optional"],
    ["Idle nodes", (each) => money(each.idle_nodes), "optional"],
    ["Free slots", (each) => money(each.empty_slots), "optional"],
    ["CPU per slot", (each) => number(each.cpu), "roomy"],
    ["Spot", (each) => ratio(each.spot_share), "roomy"],
  ];
  const options = { about: someOf(named, count), csv: ["waste"] };
  return card(
    "What idling cost",
    options,
    table(columns, rows, { key: (each) => each.names, total, style: "ranking" }),
  );
}

function nodeTimeCard({ nodes: { rows, count }, choices }) {
  const billed = (each) => each.dedicated + each.spot;
  const columns = [
    [
      "Pool",
      (each) => [entityLink(each.entity, each.name), choices.accounts.length > 1 && muted(" ", each.account)],
    ],
    [
      "",
      (each) =>
        bar(
          [
            [0, each.dedicated],
            [1, each.spot],
          ],
          billed(rows[0]),
        ),
      "roomy",
    ],
    ["Dedicated", (each) => duration(each.dedicated || null)],
    ["Spot", (each) => duration(each.spot || null)],
    ["With a task", (each) => ratio(each.busy_nodes / billed(each)), "optional"],
  ];
  const options = { about: someOf(rows.length, count), csv: ["nodes-usage", { name: null }] };
  return card("Node time", options, table(columns, rows, { key: (each) => each.entity, style: "ranking" }));
}

export function poolsPage(view) {
  const { waste, nodes, bars, over_time: sums } = view;
  const filtered = query().get("pool") ? "This pool has" : "There are";
  const chart = !nodes
    ? card("Nodes", { style: "tall" }, el("p.nothing.waiting", null, "Adding up…"))
    : sums.dedicated
      ? nodesChart(bars, sums, "tall")
      : card("Nodes", {}, nothing(`${filtered} no samples for these dates and filters. `, howToSample()));
  return [
    waste?.rows.length > 0 && headline(view),
    chart,
    waste?.rows.length > 0 && wasteCard(view),
    !view.priced && card("What idling cost", {}, nothing("This needs prices. ", howToPrice())),
    nodes?.count > 0 && nodeTimeCard(view),
    remarks(view.remarks),
  ];
}
