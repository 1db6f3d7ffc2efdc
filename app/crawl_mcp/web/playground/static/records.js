// The records of extract_data, as a table and as files.

import { button, el } from "./dom.js";
import { download } from "./download.js";
import { webUrl } from "./origins.js";
import { imageOnRequest, link } from "./remote.js";

// Spreadsheets run a cell that starts with one of these as a formula, unless it is a plain number.
const FORMULA = /^(?![-+]?\d[\d.,]*%?$|-$)[\s\x00-\x1f"]*[-+=@＝＋－＠]/;
// Where the list separator is a semicolon or a tab, a new cell starts after one, even inside quotes.
const FORMULA_AFTER_SEPARATOR = /(?<=[;\t\r\n])(?=[ "]*(?:[=@]|[+-][^\n]*[(|!]))/g;

export function recordsView({ records, next_offset }, { name, args, follow }) {
  const columns = [...new Set(records.flatMap(Object.keys))];
  const save = (label, file, build) => button(label, () => download(file, new Blob([build()])));
  const head = columns.map((column) => el("th", { scope: "col" }, column));
  const rows = records.map((record) => columns.map((column) => el("td", {}, cell(column, record[column]))));
  return [
    el(
      "p",
      { className: "actions" },
      save("Download CSV", "records.csv", () => csv(columns, records)),
      save("Download JSON", "records.json", () => JSON.stringify(records, null, 2)),
      next_offset && button("Next records", () => follow(name, { ...args, offset: next_offset }), "next"),
    ),
    el(
      "div",
      { className: "prose records" },
      el(
        "table",
        {},
        el("thead", {}, el("tr", {}, head)),
        el(
          "tbody",
          {},
          rows.map((cells) => el("tr", {}, cells)),
        ),
      ),
    ),
  ];
}

const asText = (value) => (typeof value === "object" && value ? JSON.stringify(value) : String(value ?? ""));

function cell(column, value) {
  const text = asText(value);
  if (/\s/.test(text) || !webUrl(text)) return el("span", {}, text);
  return column === "image" ? imageOnRequest(text, "") : link(text, text);
}

function csv(columns, records) {
  const defused = (text) => (FORMULA.test(text) ? "'" : "") + text.replace(FORMULA_AFTER_SEPARATOR, "'");
  const quoted = (text) => `"${defused(text).replaceAll('"', '""')}"`;
  const rows = [columns, ...records.map((record) => columns.map((name) => asText(record[name])))];
  // Without the byte order mark, Excel does not read the file as UTF-8.
  return `\ufeff${rows.map((row) => `${row.map(quoted).join(",")}\r\n`).join("")}`;
}
