export default defineNuxtConfig({
  // If the text were rendered on the server, we would need no browser to read it.
  ssr: false,
  telemetry: false,
  devtools: { enabled: false },
  compatibilityDate: "2025-07-15",
  app: { cdnURL: "/assets/apps/nuxt/.output/public/", head: { title: "Harbour log" } },
});
