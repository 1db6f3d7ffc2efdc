// Values that outlast a reload. Where the browser blocks site data, they last only as long as the page.

/** `area` is "sessionStorage", for this tab, or "localStorage". */
export function stored(area, name, initial) {
  const key = `crawl-mcp:${name}`;
  let latest = initial;
  return {
    get() {
      try {
        return JSON.parse(window[area].getItem(key)) ?? latest;
      } catch {
        return latest;
      }
    },
    set(value) {
      latest = value;
      try {
        window[area].setItem(key, JSON.stringify(value));
      } catch {
        // `latest` has it.
      }
    },
  };
}
