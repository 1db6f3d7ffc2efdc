// Which site an address belongs to.

/** Null unless it is an absolute http(s) address. */
export function webUrl(address) {
  const url = URL.canParse(address) ? new URL(address) : null;
  return url && ["http:", "https:"].includes(url.protocol) ? url : null;
}

/** Of an address as people type it, with or without a scheme. */
export const originOf = (typed) => (webUrl(typed) ?? webUrl(`https://${typed.trim()}`))?.origin ?? typed;

/** Each origin that a call's arguments name, once. */
export const originsIn = ({ url, urls = [] }) => [...new Set((url ? [url] : urls).map(originOf))].sort();

/** The headers and session of a call, if `url` is on a site that they were meant for. */
export function identityFor(url, args) {
  const { headers, session } = args;
  return originsIn(args).includes(originOf(url)) ? { headers, session } : { headers: undefined };
}
