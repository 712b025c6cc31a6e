export function slugify(title) {
  const unaccented = title.normalize("NFKD").replace(/\p{M}/gu, "");
  return (unaccented.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-");
}
