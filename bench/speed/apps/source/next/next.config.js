export default { output: "export", assetPrefix: "/assets/apps/next/out", turbopack: { root: `${import.meta.dirname}/..` } };
