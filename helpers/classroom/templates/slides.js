// Show one slide at a time, and move between them.
let current = 0;

function show(number) {
  current = Math.max(0, Math.min(slides.length - 1, number));
  slides.forEach((slide, at) => (slide.hidden = at !== current));
  document.getElementById("place").value = `${current + 1} / ${slides.length}`;
  history.replaceState(null, "", `#${current + 1}`);
}

const folded = () => slides[current].querySelector(".prediction > details:not([open])");
const forward = () => (folded() ? (folded().open = true) : show(current + 1));
const back = () => show(current - 1);
const followAddress = () => show((parseInt(location.hash.slice(1)) || 1) - 1);
const fitWindow = () => (stage.style.transform = `scale(${Math.min(innerWidth / 1280, innerHeight / 720)})`);
const KEYS = {
  ArrowRight: forward, ArrowDown: forward, PageDown: forward, Space: forward,
  ArrowLeft: back, ArrowUp: back, PageUp: back,
  Home: () => show(0),
  End: () => show(slides.length),
  KeyA: () => slides[current].querySelectorAll("details").forEach((answer) => (answer.open = !answer.open)),
  KeyF: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
};

addEventListener("load", () => {
  const pile = document.getElementById("blocks"), blocks = [...pile.children];
  pile.querySelectorAll("details").forEach((answer) => (answer.open = true)); // so that there is room to unfold them
  pile.remove();
  paginate(blocks);
  stage.querySelectorAll("details").forEach((answer) => (answer.open = false));
  followAddress();
  fitWindow();
  addEventListener("hashchange", followAddress);
  addEventListener("resize", fitWindow);
  document.getElementById("forward").onclick = forward;
  document.getElementById("back").onclick = back;
  addEventListener("keydown", (event) => {
    const action = KEYS[event.key] ?? KEYS[event.code]; // the code is the same on a Cyrillic keyboard
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
});
