const [form, input, list, empty, clear] = ["form", "input", "ul", ".empty", ".clear"].map((selector) =>
  document.querySelector(selector),
);

function showState() {
  empty.hidden = list.children.length > 0;
  clear.hidden = !empty.hidden;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  list.append(Object.assign(document.createElement("li"), { textContent: input.value }));
  form.reset();
  showState();
});

clear.addEventListener("click", () => {
  if (confirm("Remove every book?")) list.replaceChildren();
  showState();
});
