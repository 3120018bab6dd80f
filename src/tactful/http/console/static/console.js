// Conveniences only: every page but the graph works without them.

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  const typing = event.target.closest("input, textarea, select");
  if (event.key === "/" && search && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});

// A double click would send a form twice. No event tells that the browser was stopped, so this wears off.
const DOUBLE_CLICK_MS = 1500;
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  form.querySelector("[data-working]")?.removeAttribute("hidden");
  setTimeout(() => (form.ariaBusy = null), DOUBLE_CLICK_MS);
});

for (const input of document.querySelectorAll("input[data-limit]")) {
  input.addEventListener("change", () => {
    const tooLarge = input.files[0]?.size > Number(input.dataset.limit) - 4096;
    input.setCustomValidity(tooLarge ? input.dataset.tooLarge : "");
    input.reportValidity();
  });
}

// An upload shows how far it has come, and can be stopped.
for (const sending of document.querySelectorAll("[data-sending]")) {
  const form = sending.closest("form");
  const [bar, stop] = sending.children;
  const [failure, send] = [form.querySelector("[data-failure]"), form.querySelector(".primary")];
  const fail = (message) => Object.assign(failure, { hidden: false, textContent: message ?? failure.dataset.failure });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const request = new XMLHttpRequest();
    request.open("POST", form.action);
    request.responseType = "document";
    request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { max: total, value: loaded });
    request.onload = () => {
      if (request.status === 200) location.assign(request.responseURL);
      else fail(request.response?.querySelector("[role=alert]")?.textContent);
    };
    request.onerror = () => fail();
    request.onloadend = () => ([sending.hidden, send.disabled] = [true, false]);
    stop.onclick = () => request.abort();
    [sending.hidden, send.disabled, failure.hidden] = [false, true, true];
    request.send(new FormData(form));
  });
}

for (const button of document.querySelectorAll("[data-select-all]")) {
  const ticks = [...button.form.querySelectorAll(".tick")];
  const act = button.form.querySelector("[data-needs-selection]");
  const follow = () => (act.disabled = !ticks.some((one) => one.checked));
  button.hidden = false;
  button.addEventListener("click", () => {
    const checked = !ticks.every((one) => one.checked);
    for (const one of ticks) one.checked = checked;
    follow();
  });
  button.form.addEventListener("change", follow);
  addEventListener("pageshow", follow);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = button.dataset.done;
  });
}
