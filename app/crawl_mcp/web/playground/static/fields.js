// A JSON Schema becomes form controls. Each is {node, read, write}, and reads as undefined when left unset.

import { button, el } from "./dom.js";
import { renderInline } from "./markdown.js";
import { hidePassword } from "./passwords.js";

const VERBATIM = { spellcheck: false, autocapitalize: "off", autocomplete: "off" };
let lastId = 0;

/** The properties of an object. `write` sets all of them, and `assign` only those that it is given. */
export function fieldsOf({ properties, required = [] }) {
  const fields = Object.entries(properties).map(([name, schema]) => [
    name,
    field(name, schema, required.includes(name)),
  ]);
  return {
    nodes: new Map(fields.map(([name, { node }]) => [name, node])),
    read: () =>
      Object.fromEntries(
        fields.map(([name, { read }]) => [name, read()]).filter(([, value]) => value !== undefined),
      ),
    write: (values) => fields.forEach(([name, { write }]) => write(values[name])),
    assign: (values) => fields.forEach(([name, { write }]) => name in values && write(values[name])),
  };
}

function field(name, schema, required) {
  const control = controlFor(schema, required);
  const id = `field-${++lastId}`;
  const help = el("small", { id: `${id}-help` }, renderInline(schema.description ?? ""));
  Object.assign(control.node, { id, required });
  control.node.setAttribute("aria-describedby", help.id);
  control.write(undefined);
  const label = el("label", { htmlFor: id }, name);
  if (control.node.role === "group") control.node.ariaLabel = name;
  return {
    node: el("div", { className: `field ${schema.type}` }, label, control.node, help),
    read: () => (control.read() === schema.default ? undefined : control.read()),
    write: control.write,
  };
}

function controlFor(schema, required) {
  if (schema.enum) return select(schema, required);
  if (schema.type === "array") return schema.items.type === "object" ? rows(schema) : lines();
  return ({ boolean: checkbox, integer: number, number, object: pairs }[schema.type] ?? text)(schema);
}

/** A control that holds its value as text. */
function typed(node, parse = String, format = String, unset = "") {
  return {
    node,
    read: () => (node.value.trim() ? parse(node.value) : undefined),
    write: (value) => (node.value = value === undefined ? unset : format(value)),
  };
}

function text(schema) {
  return typed(el("input", { type: "text", placeholder: schema.default, ...VERBATIM }));
}

function number({ type, minimum: min, maximum: max, default: placeholder }) {
  const step = type === "integer" ? 1 : "any";
  return typed(el("input", { type: "number", min, max, step, placeholder }), Number);
}

function select(schema, required) {
  const values = required || schema.default ? schema.enum : ["", ...schema.enum];
  const options = values.map((value) => el("option", { value }, value));
  return typed(el("select", {}, options), String, String, schema.default ?? values[0]);
}

function checkbox(schema) {
  const node = el("input", { type: "checkbox" });
  return { node, read: () => node.checked, write: (value) => (node.checked = value ?? schema.default) };
}

function linesOf(text) {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

function lines() {
  const node = el("textarea", { rows: 4, placeholder: "One on each line", ...VERBATIM });
  return typed(node, linesOf, (values) => values.join("\n"));
}

function pairs() {
  const node = el("textarea", { rows: 2, placeholder: "Name: value, one on each line", ...VERBATIM });
  node.oninput = () => {
    const readable = !node.value.trim() || parsePairs(node.value);
    node.setCustomValidity(readable ? "" : "Write Name: value on each line, or a JSON object.");
  };
  const format = (object) => Object.entries(object).map((pair) => pair.join(": "));
  const control = typed(node, parsePairs, (object) => format(object).join("\n"));
  return { ...control, write: (value) => (control.write(value), node.oninput()) };
}

function parsePairs(text) {
  try {
    if (text.trim().startsWith("{")) return JSON.parse(text);
  } catch {
    return null;
  }
  const found = linesOf(text).map((line) => /^([^\s:]+)\s*:\s*(.*)$/.exec(line)?.slice(1));
  return found.every(Boolean) ? Object.fromEntries(found) : null;
}

/** A list of objects, such as the steps of browse_page. */
function rows(schema) {
  const list = el("ol");
  const fieldsByRow = new WeakMap();
  const more = button("Add", () => add({}).querySelector("input, select").focus());

  function add(values) {
    const fields = fieldsOf(schema.items);
    const remove = button("Remove", () => (row.remove(), more.focus()), "quiet");
    const row = el("li", {}, remove, [...fields.nodes.values()]);
    fields.write(values);
    if (fields.nodes.has("value")) hidePassword(row, fields);
    fieldsByRow.set(row, fields);
    return list.appendChild(row);
  }

  return {
    node: el("div", { className: "rows", role: "group" }, list, more),
    read: () =>
      list.firstChild ? Array.from(list.children, (row) => fieldsByRow.get(row).read()) : undefined,
    write: (values = []) => (list.replaceChildren(), values.forEach(add)),
  };
}
