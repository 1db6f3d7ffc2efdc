"use client";

import { useEffect, useState } from "react";

// The text is fetched in the browser. If it were rendered on the server, we would need no browser to read it.
export default function Page() {
  const [entries, setEntries] = useState(null);
  useEffect(() => {
    fetch("../../entries.json")
      .then((answer) => answer.json())
      .then(setEntries);
  }, []);
  if (!entries) return <p>Loading...</p>;
  return (
    <main>
      <h1>Harbour log</h1>
      {entries.map(({ title, text }) => (
        <section key={title}>
          <h2>{title}</h2>
          <p>{text}</p>
        </section>
      ))}
    </main>
  );
}
