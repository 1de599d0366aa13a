// Split a lesson's blocks into slides. Only the browser knows how tall they are in its fonts, so it is done here.
const stage = document.getElementById("stage");
const slides = [];
const MOST_GROWTH = 1.5;
let heading, sheet;

const is = (block, kind) => block?.classList.contains(kind);
const height = (element) => element.getBoundingClientRect().height;
const total = (elements) => [...elements].reduce((sum, element) => sum + height(element), 0);
const fits = () => total(sheet.children) <= height(sheet) - 1 && sheet.scrollWidth <= sheet.clientWidth;

function newSlide() {
  if (sheet && !sheet.children.length) slides.pop().remove();
  const slide = make("section", "slide");
  sheet = make("div", "sheet");
  slide.append(...(heading ? [heading.cloneNode(true)] : []), sheet);
  slides.push(stage.appendChild(slide));
}

function place(blocks) {
  sheet.append(...blocks);
  if (fits()) return true;
  blocks.forEach((block) => block.remove());
  return false;
}

const piecesOf = (block) => [...block.querySelectorAll(".line, tbody > tr, li, .part")];

// A copy of a block that has only the pieces from `start` up to `end`.
function slice(block, start, end) {
  const copy = block.cloneNode(true), pieces = piecesOf(copy), range = new Range();
  if (end < pieces.length) {
    range.selectNodeContents(copy);
    range.setStartBefore(pieces[end]);
    range.deleteContents();
  }
  if (start) {
    const head = pieces[start].closest("table")?.tHead?.cloneNode(true), list = pieces[start].closest("ol");
    if (list) list.start += [...list.children].indexOf(pieces[start]);
    range.selectNodeContents(copy);
    range.setEndBefore(pieces[start]);
    range.deleteContents();
    if (head) pieces[start].closest("table").prepend(head);
  }
  return copy;
}

// Put the start of a long block on a new slide, below its lead, and go on with the rest.
function spread(lead, block) {
  newSlide();
  const pieces = piecesOf(block);
  sheet.append(...lead);
  const holds = (end) => {
    const part = slice(block, 0, end), held = place([part]);
    part.remove();
    return held;
  };
  let most = 0;
  while (most < pieces.length - 1 && holds(most + 1)) most += 1;
  if (!most && lead.length) return placeGroup([block]);
  if (pieces.length < 2) return shrink(block);
  // Leave more than a line or two for the next slide. Cut a listing where it is least indented, at a blank line if any.
  const last = Math.max(1, Math.min(most, Math.max(pieces.length - 3, Math.ceil(pieces.length / 2))));
  const isBlank = (at) => is(pieces[at], "line") && !pieces[at].textContent.trim();
  const depth = (at) => (isBlank(at) ? depth(at + 1) - 1 : parseInt(pieces[at]?.style.getPropertyValue("--indent")) || 0);
  let end = last;
  for (let at = last; at > last / 3; at -= 1) if (depth(at) < depth(end)) end = at;
  let next = end;
  while (next < pieces.length - 1 && isBlank(next)) next += 1;
  shrink(slice(block, 0, end));
  newSlide();
  placeGroup([slice(block, next, pieces.length)]);
}

// The last resort, for one row or paragraph that is taller than a slide.
function shrink(block) {
  sheet.append(block);
  for (let zoom = 0.98; !fits() && zoom > 0.3; zoom -= 0.02) block.style.zoom = zoom;
}

// Keep a group on one slide if one can hold it. If not, give up its end first: a lead never leaves what it introduces.
function placeGroup(group) {
  if (place(group)) return;
  const before = sheet;
  newSlide();
  if (place(group)) return;
  if (before.children.length) {
    slides.pop().remove();
    sheet = before;
  }
  const code = group.findIndex((block) => is(block, "code"));
  const core = code >= 0 ? code + 1 : is(group[0], "prose") ? group.length : 1;
  if (group.length === core) return spread(group.slice(0, -1), group.at(-1));
  [group.slice(0, core), group.slice(core)].forEach(placeGroup);
}

// A paragraph leads the code, list, table or answer after it. Code has its outputs, and a remark on them that leads nothing.
function belongs(group, [next, afterNext]) {
  const isLed = (block) => is(block, "code") || is(block, "prediction") || block?.querySelector(":scope.prose > :is(ul, ol, pre, table)");
  const last = group.at(-1);
  if (is(last, "prose") && is(next, "code") && sheet.querySelector("h1")) return false; // the aims stay with the title
  if (!group.some((block) => is(block, "code"))) return is(last, "prose") && (group.length === 1 ? isLed(next) : is(next, "code"));
  return is(next, "output") || (is(next, "prose") && !is(last, "prose") && !isLed(next) && !isLed(afterNext));
}

// Enlarge what a slide holds while it fits, and no further line of a listing has to wrap. On a half-empty one, it may.
function grow(slide) {
  sheet = slide.querySelector(".sheet");
  const lines = [...sheet.querySelectorAll(".line")];
  const rows = () => lines.reduce((sum, line) => sum + Math.round(height(line) / parseFloat(getComputedStyle(line).lineHeight)), 0);
  const before = rows(), sizes = { "--size": 1, "--type": 1, "--words": 1 };
  for (let step = 1.05; step < MOST_GROWTH + 0.01; step += 0.05) {
    for (const name in sizes) {
      sheet.style.setProperty(name, step);
      if (fits() && (rows() <= before || total(sheet.children) < height(sheet) / 2)) sizes[name] = step;
      sheet.style.setProperty(name, sizes[name]);
    }
  }
}

function paginate(blocks) {
  newSlide();
  while (blocks.length) {
    const group = [blocks.shift()];
    if (is(group[0], "heading")) {
      heading = group[0].firstElementChild;
      newSlide();
      continue;
    }
    while (belongs(group, blocks)) group.push(blocks.shift());
    if (group.some((block) => is(block, "code")) && sheet.querySelector("h1")) newSlide();
    const enlarged = group.map(sizePicture).filter(Boolean);
    placeGroup(group);
    enlarged.forEach((parts) => placeGroup([parts]));
    if (is(group.at(-1), "prediction")) newSlide(); // or the run would give the answer away
  }
  if (!sheet.children.length) slides.pop().remove();
  slides.forEach(grow);
}
