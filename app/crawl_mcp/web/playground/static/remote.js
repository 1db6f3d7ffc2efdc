// The only places where an address from a result becomes a link or a picture.

import { button, byId, el } from "./dom.js";
import { withLogin } from "./logins.js";
import { callTool } from "./mcp.js";
import { webUrl } from "./origins.js";

// A browser opens six connections to a server. Pictures leave some for the next call.
const lanes = Array.from({ length: 3 }, () => Promise.resolve());

export function link(address, label) {
  const href = webUrl(address)?.href;
  if (!href) return el("span", {}, label);
  return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
}

/** An image block of a result. A click shows it at its full size. */
export function picture({ mimeType, data }, alt) {
  const src = `data:${mimeType};base64,${data}`;
  const enlarge = (event) => {
    event.preventDefault(); // It may stand inside a link.
    byId("enlarged").replaceChildren(el("img", { src, alt }));
    byId("picture-dialog").showModal();
  };
  return el(
    "button",
    { type: "button", className: "picture", title: "Enlarge", onclick: enlarge },
    el("img", { src, alt }),
  );
}

/** The server fetches it, so its address guard applies and the viewer's browser contacts no one else. */
export function imageOnRequest(address, alt) {
  const url = webUrl(address);
  if (!url) return el("span", {}, alt);
  const status = el("small", {}, `Load image from ${url.host}`);
  const node = button([alt && el("span", {}, alt), status], queue, "placeholder");

  function queue(event) {
    event.preventDefault();
    status.textContent = "Loading…";
    lanes.push(lanes.shift().then(load));
  }

  async function load() {
    try {
      const { data, images } = await callTool("crawl_single", withLogin({ url: url.href, max_chars: 1 }));
      if (images.length) node.replaceWith(picture(images[0], alt));
      else status.textContent = data.error ?? "This is not an image that the server can show.";
    } catch (error) {
      status.textContent = error.message;
    }
  }

  return node;
}

/** For an image that the user searched for: it loads, in the same way, once it scrolls into view. */
export function imageInView(address, alt) {
  const node = imageOnRequest(address, alt);
  const observer = new IntersectionObserver((seen) => {
    if (!seen.some((change) => change.isIntersecting)) return;
    observer.disconnect();
    node.click();
  });
  observer.observe(node);
  return node;
}
