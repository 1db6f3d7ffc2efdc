<script setup>
const { data: entries } = await useFetch(new URL("../../../entries.json", location.href).href);
</script>

<template>
  <main>
    <h1>Harbour log</h1>
    <section v-for="{ title, text } in entries" :key="title">
      <h2>{{ title }}</h2>
      <p>{{ text }}</p>
    </section>
  </main>
</template>
