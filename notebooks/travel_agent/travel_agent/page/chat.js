// The service keeps the state. This page draws it, so a reload loses nothing.
// Text goes in through textContent. Only a reply's `html`, which the service has made safe, does not.
const $ = (id) => document.getElementById(id);
const EMPTY = { status: "idle", messages: [], pause: null };
const threadPath = () => `threads/${encodeURIComponent(location.hash.slice(1))}`;
let thread = EMPTY;
let busy = false;
let stopping = false;
let nextLook;

async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
  if (response.ok) return response;
  if (response.status === 401) sessionStorage.clear();
  if (response.status === 413) throw new Error("This message is too long.");
  const refusal = await response.json().catch(() => ({}));
  const text = refusal.detail ?? `The service failed with status ${response.status}.`;
  throw Object.assign(new Error(text), { status: response.status });
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const events = (rest + piece.value).split("\n\n");
    rest = events.pop(); // a piece may end in the middle of an event
    for (const event of events) yield JSON.parse(event.slice("data: ".length));
  }
}

function add(parent, tag, className, textContent) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function addMessage({ role, text, html, name }) {
  const box = add($("messages"), "div", role, text);
  if (html) Object.assign(box, { innerHTML: html, className: "assistant markdown" });
  if (name) box.dataset.name = name.replaceAll("_", " ");
  return box;
}

// The second half of a double click could land on the next question.
const onClick = (button, work) => (button.onclick = (click) => click.detail > 1 || act(work));

function draw() {
  const signedIn = Boolean(sessionStorage.token);
  $("sign-in").hidden = signedIn;
  for (const id of ["chat", "new-chat", "sign-out", "past"]) $(id).hidden = !signedIn;
  for (const id of ["paused", "unfinished"]) $(id).hidden = busy || thread.status !== id;
  $("working").hidden = !busy;
  $("new-chat").disabled = $("sign-out").disabled = busy;
  $("send").disabled = busy || thread.status !== "idle";
  $("stop").hidden = thread.status === "idle";
  $("messages").replaceChildren();
  thread.messages.forEach(addMessage);
  if (thread.pause) {
    const { approver, actions, question } = thread.pause;
    const mine = actions.length ? "May the agent do this?" : "The agent asks";
    $("pause-title").textContent = approver === "staff" ? "Waiting for a member of staff" : mine;
    $("question").textContent = question;
    $("choices").hidden = approver === "staff";
    $("reply").placeholder = actions.length ? "If not, why?" : "Your answer";
  }
  $("scroller").scrollTop = $("scroller").scrollHeight;
}

async function drawThreads() {
  const { threads } = await (await call("GET", "threads")).json();
  $("threads").replaceChildren();
  for (const { id, title } of threads) {
    const row = add($("threads"), "li", "", "");
    add(row, "a", "", title).href = `#${id}`;
    onClick(add(row, "button", "", "Delete"), async () => {
      if (!confirm(`Delete "${title}" for ever?`)) return;
      await call("DELETE", `threads/${id}`);
      if (location.hash === `#${id}`) history.replaceState(null, "", location.pathname);
    });
  }
}

// Cards that still wait are left alone, so a reason that is half typed is not lost.
async function drawQueue() {
  const { queue } = await (await call("GET", "staff/queue")).json();
  $("staff").hidden = false;
  $("queue-title").textContent = `Waiting for staff: ${queue.length}`;
  for (const card of [...$("queue").children]) if (!queue.some(({ pause }) => pause.id === card.id)) card.remove();
  for (const { thread_id, owner, pause } of queue.filter(({ pause }) => !$(pause.id))) {
    const card = Object.assign(add($("queue"), "section", "", ""), { id: pause.id });
    add(card, "h2", "", `For ${owner}`);
    add(card, "p", "question", pause.question);
    const row = add(card, "div", "row", "");
    const reason = Object.assign(add(row, "input", "", ""), { placeholder: "If not, why?", ariaLabel: "Reason" });
    for (const label of ["Approve", "Reject"]) {
      onClick(add(row, "button", label === "Approve" ? "main" : "", label), async () => {
        const body = { pause_id: pause.id, decision: label.toLowerCase(), text: reason.value };
        const { error } = await (await call("POST", `staff/threads/${thread_id}/decisions`, body)).json();
        if (error) throw new Error(`Your decision is saved, but the run did not finish. ${error}`);
      });
    }
  }
}

async function refresh() {
  if (sessionStorage.token) {
    await drawThreads();
    await drawQueue().catch((error) => error.status === 403 || Promise.reject(error));
  }
  const isThere = sessionStorage.token && location.hash;
  thread = isThere ? await (await call("GET", `${threadPath()}?html=true`)).json() : EMPTY;
}

function report(error) {
  const isNetwork = error instanceof TypeError; // what fetch throws
  $("notice").textContent = isNetwork ? "The service cannot be reached. Try again soon." : error.message;
}

// One thing at a time. Afterwards the page shows what the service holds, whatever went wrong.
async function act(work) {
  if (busy) return;
  busy = true;
  clearTimeout(nextLook);
  $("notice").textContent = "";
  draw();
  await work?.().catch(report);
  await stopping;
  stopping = false;
  await refresh().catch(report);
  busy = false;
  draw();
  watch();
}

// A run may still be going, as after a reload, or staff may decide. Look again until it changes.
function watch() {
  if (thread.status !== "unfinished" && thread.pause?.approver !== "staff") return;
  const path = threadPath();
  const look = (nextLook = setTimeout(async () => {
    const latest = await call("GET", `${path}?html=true`).then((response) => response.json()).catch(() => thread);
    if (busy || look !== nextLook || path !== threadPath()) return;
    if (JSON.stringify(latest) === JSON.stringify(thread)) watch();
    else act();
  }, 2000));
}

async function show(response) {
  thread = { ...thread, status: "unfinished", pause: null }; // true until the service says otherwise
  draw();
  let reply = null;
  for await (const { type, text, name } of eventsOf(response)) {
    if (type === "error" && !stopping) throw new Error(text);
    if (type === "token") (reply ??= addMessage({ role: "assistant", text: "" })).textContent += text;
    if (type === "tool") {
      addMessage({ role: "tool", text, name });
      reply = null;
    }
    $("scroller").scrollTop = $("scroller").scrollHeight;
  }
}

async function send() {
  const text = $("text").value;
  if (!location.hash) history.pushState(null, "", `#${(await (await call("POST", "threads")).json()).id}`);
  const response = await call("POST", `${threadPath()}/messages`, { text });
  if ($("text").value === text) $("text").value = ""; // only now, so that a refused message is kept
  thread = { ...thread, messages: [...thread.messages, { role: "user", text }] };
  await show(response);
}

for (const decision of ["approve", "reject"]) {
  onClick($(decision), async () => {
    const body = { pause_id: thread.pause.id, decision, text: $("reply").value };
    const response = await call("POST", `${threadPath()}/decisions`, body);
    $("reply").value = "";
    await show(response);
  });
}
onClick($("resume"), async () => show(await call("POST", `${threadPath()}/resume`)));
$("stop").onclick = () => {
  const stop = () => call("POST", `${threadPath()}/stop`);
  if (busy) stopping ||= stop().catch(report);
  else act(stop);
};
$("text").onkeydown = (key) => {
  if (key.key !== "Enter" || key.shiftKey || key.isComposing) return;
  key.preventDefault();
  $("send").click();
};
$("chat").onsubmit = (event) => {
  event.preventDefault();
  act(send);
};
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("token").value.trim();
  $("token").value = "";
  act();
  $("text").focus();
};
$("new-chat").onclick = () => (location.hash = "");
$("sign-out").onclick = () => {
  sessionStorage.clear();
  location.replace(location.pathname);
};
onhashchange = () => location.reload(); // also Back and Forward, even in the middle of a run
act();
setInterval(() => $("staff").hidden || drawQueue().catch(() => {}), 3000);
