// Keeps the passwords in browse_page's steps off the screen.

import { button } from "./dom.js";

const SECRET_FIELD =
  /pass|pwd|\bpw\b|secret|token|\b(pin|otp|cv[cv])\b|kennwort|contrase|senha|пароль|密码|密碼|パスワード|비밀번호/i;
const hidden = new Set();

/** Hides a step's value when its target looks like a password field. A button overrules the guess. */
export function hidePassword(row, fields) {
  const input = fields.nodes.get("value").querySelector("input");
  const toggle = button("", () => ((chosen = input.type !== "password"), update()), "quiet");
  let chosen;
  let registered;

  function update() {
    const { action, target = "" } = fields.read();
    const hide = action === "fill" && (chosen ?? SECRET_FIELD.test(target));
    input.type = hide ? "password" : "text";
    // Stops the browser from filling in the server's token, which it may have saved for this origin.
    input.autocomplete = hide ? "new-password" : "off";
    toggle.hidden = action !== "fill";
    toggle.textContent = hide ? "Show value" : "Hide value";
    if (hide) hidden.add((registered = input.value));
    else hidden.delete(registered);
  }

  input.after(toggle);
  row.addEventListener("input", update);
  update();
}

/** The arguments as they may be shown. */
export function withoutPasswords(args) {
  const masked = (step) => (step.value && hidden.has(step.value) ? { ...step, value: "••••••••" } : step);
  return { ...args, actions: args.actions?.map(masked) };
}
