// Draws the record that page.rs writes. The program's text only ever becomes text nodes.
"use strict";
const $ = id => document.getElementById(id);
const record = JSON.parse($("record").textContent), { pool, methods } = record;
const SPACES = { eden: "Eden", survivor: "Survivor", old: "Old" };
const MAX_EVENTS = 50, MAX_OBJECTS = 48;

const MEANINGS = [
  [/^.const_|^.ipush|^ldc/, "pushes a constant on the operand stack"],
  [/^.aload$/, "pops an array and an index, and pushes the element"],
  [/^.astore$/, "pops an array, an index and a value, and stores the element"],
  [/^.load/, "pushes a copy of a local variable"],
  [/^.store/, "pops a value into a local variable"],
  [/^iinc/, "adds a constant to a local variable"],
  [/^.(add|sub|mul|div|rem|u?sh.|and|x?or)$/, "pops two values and pushes the result"],
  [/^.neg|^.2.$/, "replaces the value on top of the operand stack"],
  [/^.cmp/, "pops two values and pushes -1, 0 or 1"],
  [/^if/, "pops what it tests, and sets the PC if the test holds"],
  [/^goto|switch$/, "sets the PC"],
  [/^invoke/, "pops the arguments into the local variables of a new frame"],
  [/return$/, "pops this frame; the caller goes on at the return address, with any result on its operand stack"],
  [/new/, "allocates in the heap and pushes a reference"],
  [/^getfield/, "pops a reference and pushes the field, from the heap"],
  [/^putfield/, "pops a reference and a value, and stores the field in the heap"],
  [/^getstatic/, "pushes a static field of a class"],
  [/^putstatic/, "pops a value into a static field of a class"],
  [/^dup|^pop|^swap/, "rearranges the top of the operand stack"],
  [/^arraylength/, "pops an array and pushes its length"],
  [/^checkcast|^instanceof/, "tests the class of the object on top of the operand stack"],
  [/^athrow/, "pops frames until one has a handler for the exception"],
  [/^monitor/, "pops a reference, and takes or releases the lock of its object"],
  [/^native$/, "runs on the native method stack, with the PC undefined"],
  [/^[A-Z]/, "is a call from C into the VM, through JNI"],
];

function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children.flat().filter(child => child || child === 0));
  return made;
}
const faint = text => element("small", "", text);
const size = bytes => bytes < 1 << 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;

function frameAt(index) {
  const [method, pc, line, locals, names, stack, returnsTo, native] = pool[index];
  return { method: methods[method], pc, line, locals: pool[locals], names: pool[names], stack: pool[stack], returnsTo, native };
}

function stepAt(index) {
  const [thread, instruction, heap, top, callers, depth] = record.steps[index];
  const [op, operands] = pool[instruction];
  return { thread, op, operands, heap: pool[heap], frames: [top, ...pool[callers]].map(frameAt), depth };
}

// Replays the changes. That is quick enough that going back needs no undo.
function stateAt(last) {
  const state = { objects: new Map(), classes: new Map(), direct: new Map(), events: [], threads: new Map() };
  for (let index = 0; index <= last; index++) {
    const step = record.steps[index];
    state.threads.set(step[0], [index, state.threads.get(step[0])?.[0]]);
    for (const change of step[6]) {
      const [kind, key, ...rest] = pool[change], isNew = index === last;
      if (kind === "event") state.events.push([index, rest[0]]);
      else if (kind === "class") state.classes.set(key, [...rest, isNew]);
      else if (kind === "constant") state.direct.set(`${rest[0]} ${key}`, [rest[1], isNew]);
      else if (state.objects.delete(key), rest[1] in SPACES) state.objects.set(key, [...rest, isNew]);
    }
  }
  return state;
}

function slot(label, value, isChanged) {
  const kind = value === "-" || value === "^" ? "unset" : value[0] === "@" ? "reference" : "";
  const made = element("span", `slot ${kind} ${isChanged ? "changed" : ""}`, label && faint(label), value === "^" ? "2nd half" : value);
  if (kind === "reference") made.dataset.object = value;
  return made;
}
const fieldSlots = fields => fields.length > 0 && element("div", "slots", fields.map(([name, value]) => slot(name, value)));

function frameCard(frame, before, index) {
  const { method, native } = frame, isOver = !native && !method.rows.length;
  const card = element("div", `card ${isOver ? "over" : ""} ${native ? "native" : ""} ${index === view.frame ? "chosen" : ""}`,
    element("b", "", method.name), faint(native ? "native" : isOver ? "stepped over" : `at ${frame.pc}`));
  card.title = method.signature;
  card.onclick = () => choose({ frame: index });
  if (isOver) return card;
  const differs = (part, at) => before?.method === method && before[part][at] !== frame[part][at];
  const locals = frame.locals.map((value, at) => slot(`${at} ${frame.names[at] ?? ""}`, value, differs("locals", at)));
  const stack = frame.stack.map((value, at) => slot("", value, differs("stack", at)));
  const row = (title, slots) => element("div", "", faint(slots.length ? title : `${title}: none`), element("div", "slots", slots));
  card.append(row(native ? "arguments" : "local variables", locals));
  if (!native) card.append(row(stack.length ? "operand stack, bottom first" : "operands", stack));
  card.append(faint(frame.returnsTo === null ? "returns to native code" : `return address: ${frame.returnsTo} in its caller`));
  return card;
}

function drawThread(step, before) {
  const top = step.frames[0];
  $("pc").replaceChildren(...top.native
    ? [element("b", "undefined", "undefined"), `${top.method.name} is a native method`]
    : [element("b", "", top.pc), `${step.op}, in ${top.method.name}`]);
  $("depth").textContent = `depth ${step.depth}, top first`;
  const cards = step.frames.map((frame, at) => frameCard(frame, before?.frames[at + before.depth - step.depth], at));
  const hidden = step.depth - cards.length;
  $("frames").replaceChildren(...cards, faint(hidden ? `and ${hidden} more` : ""));
  const natives = step.frames.filter(frame => frame.native).flatMap(({ method, native: [binding, calling, file, line] }) => [
    ...calling ? [element("div", "card", element("b", "", calling), element("p", "faint", "a JNI function"))] : [],
    element("div", "card native", element("b", "", binding), element("p", "faint", `for ${method.name}`),
      file && faint(`${file.split("/").pop()}:${line}`)),
  ]);
  $("native").replaceChildren(...natives.length ? natives : [faint("No native method is running.")]);
}

// `rows` gives pairs of a number and a text. They are made again only when `key` changes.
function drawCode(box, key, rows, current, otherwise) {
  if (box.key !== key) {
    box.key = key;
    box.rows = new Map(rows().map(([number, text]) => [number, element("div", "", element("span", "", number), text)]));
    box.replaceChildren(box.rows.size ? "" : faint(otherwise));
    box.rows.forEach(row => box.append(row));
  }
  box.querySelector(".here")?.classList.remove("here");
  const row = box.rows.get(current);
  if (!row) return;
  row.classList.add("here");
  const offset = row.offsetTop - box.scrollTop;
  if (offset < 0 || offset > box.clientHeight - 2 * row.offsetHeight) box.scrollTop = row.offsetTop - box.clientHeight / 2;
}

function drawProgram(frames) {
  // A method with no text of its own is shown at the call that led to it.
  const outward = frames.slice(view.frame), java = outward.find(frame => frame.method.rows.length) ?? outward[0];
  const c = outward[0].native, [file, line] = c && Object.hasOwn(record.sources, c[2]) ? c.slice(2) : [java.method.source, java.line];
  const lines = () => Object.hasOwn(record.sources, file) ? record.sources[file].split(/\r\n?|\n/) : [];
  $("file").textContent = `${file?.split("/").pop() ?? ""}${line ? `:${line}` : ""}`;
  drawCode($("source"), file, () => lines().map((text, at) => [at + 1, text]), line, "Not found. --source-path says where to look.");
  $("method").textContent = java.method.signature;
  const rows = () => java.method.rows.map(([pc, op, operands]) => [pc, `${op.padEnd(15)} ${operands}`]);
  drawCode($("bytecode"), java.method, rows, java.pc, "This method has none.");
  return java.method;
}

// The objects that the threads' frames and the static fields lead to, as far as the record shows.
function reached({ threads, classes, objects }) {
  const frames = [...threads.values()].flatMap(([index]) => stepAt(index).frames), values = fields => fields.map(field => field[1]);
  const found = new Set([...frames.flatMap(frame => [...frame.locals, ...frame.stack]), ...[...classes.values()].flatMap(it => values(it[1]))]);
  for (const value of found) if (value[0] === "@") values(objects.get(Number(value.slice(1)))?.[4] ?? []).forEach(each => found.add(each));
  return found;
}

function drawHeap([spaces, minor, full], state) {
  const { objects } = state, inReach = reached(state);
  $("collections").textContent = `collections: ${minor} minor, ${full} full`;
  $("heap").replaceChildren(...Object.entries(SPACES).map(([space, title], at) => {
    const [used, committed] = spaces[at], fill = element("span", "");
    fill.style.width = `${100 * used / (committed || 1)}%`;
    const inside = [...objects].filter(([, object]) => object[1] === space).sort(([a], [b]) => b - a);
    const near = inside.filter(([number]) => inReach.has(`@${number}`)), others = inside.filter(([number]) => !inReach.has(`@${number}`));
    const cards = near.slice(0, MAX_OBJECTS).map(([number, [label, , age, bytes, fields, isNew]]) => {
      const card = element("div", `card object ${isNew ? "changed" : ""}`, element("b", "", `@${number}`), `${label} `,
        faint(space === "old" ? `${bytes} B` : `${bytes} B, age ${age}`), fieldSlots(fields));
      card.dataset.object = `@${number}`;
      return card;
    });
    const heading = element("p", "", element("b", "", title), element("span", "bar", fill), faint(`${size(used)} of ${size(committed)}`));
    const names = others.slice(0, 3).map(([number, [label]]) => `@${number} ${label}`).join(", ");
    const rest = others.length > 0 && faint(`Out of sight of the frames: ${names}${others.length > 3 ? ` and ${others.length - 3} more` : ""}`);
    return element("div", "space", heading, element("div", "objects", cards), rest);
  }));
}

function drawMethodArea(method, { classes, direct }) {
  const used = new Map(method.rows.filter(row => row[4] !== null).map(row => [row[4], row[2]]));
  const constants = [...used].map(([index, text]) => {
    const [target, isNew] = direct.get(`${index} ${method.class}`) ?? [];
    return element("div", `constant ${target ? "" : "symbolic"} ${isNew ? "changed" : ""}`, text,
      element("span", "", target ? ` → ${target}` : " (symbolic)"));
  });
  const cards = [...classes].map(([name, [state, statics, isNew]]) =>
    element("div", `card ${isNew ? "changed" : ""}`, element("b", "", name), faint(state), fieldSlots(statics)));
  const constantPool = element("div", "card", element("b", "", "Run-time constant pool"),
    faint(`${constants.length ? "as" : "none"} used by ${method.name}`), constants);
  $("classes").replaceChildren(...cards, constantPool);
}

function drawEvents(events) {
  const lines = events.slice(-MAX_EVENTS).map(([index, text]) => {
    const link = element("button", "", `step ${index + 1}`);
    link.onclick = () => jump(index);
    return element("div", index === view.step ? "changed" : "", link, text);
  });
  $("events").replaceChildren(...lines.length ? lines : [faint("Collections, loaded classes and resolved constants appear here.")]);
  $("events").scrollTop = $("events").scrollHeight;
}

const last = record.steps.length - 1;
// `thread` is one that the reader has chosen in place of the one that takes the step.
const view = { step: 0, frame: 0, thread: null };

function draw() {
  const state = stateAt(view.step), step = stepAt(view.step), thread = view.thread ?? step.thread;
  const [own, before] = state.threads.get(thread).map(index => index === undefined ? null : stepAt(index));
  $("scrub").value = view.step;
  $("count").textContent = `step ${view.step + 1} of ${last + 1}${record.cut ? " (the record was cut there)" : ""}`;
  for (const id of ["first", "back"]) $(id).disabled = view.step === 0;
  for (const id of ["next", "over", "event", "last"]) $(id).disabled = view.step === last;
  const instruction = `${step.op}${step.operands[0] === "(" ? "" : " "}${step.operands}`.trim();
  $("now").replaceChildren("Next: ", element("code", "", instruction), MEANINGS.find(([ops]) => ops.test(step.op))?.[1] ?? "");
  $("threads").replaceChildren(...[...state.threads.keys()].map(each => {
    const tab = element("button", "", pool[each][1]);
    tab.setAttribute("aria-pressed", each === thread);
    tab.onclick = () => choose({ thread: each, frame: 0 });
    return tab;
  }));
  drawThread(own, before);
  drawMethodArea(drawProgram(own.frames), state);
  drawHeap(step.heap, state);
  drawEvents(state.events);
}

function choose(choice) {
  Object.assign(view, choice);
  draw();
}

function go(step) {
  choose({ step: Math.max(0, Math.min(last, step)), frame: 0, thread: null });
}

let timer = null;
function play(isPlaying) {
  clearInterval(timer);
  if (isPlaying && view.step === last) go(0);
  timer = isPlaying ? setInterval(() => view.step === last ? play(false) : go(view.step + 1), 1000 / $("speed").value) : null;
  $("play").textContent = isPlaying ? "Pause" : "Play";
}

function jump(step) {
  play(false);
  go(step);
}

function seek(isWanted) {
  const found = record.steps.findIndex((step, index) => index > view.step && isWanted(step, record.steps[view.step]));
  jump(found < 0 ? last : found);
}

const isEvent = step => pool[step[1]][0] === "native" || step[6].some(at => pool[at][0] === "event" && /^(class|collection)$/.test(pool[at][1]));
const ACTIONS = {
  first: () => jump(0),
  back: () => jump(view.step - 1),
  play: () => play(timer === null),
  next: () => jump(view.step + 1),
  over: () => seek((step, from) => step[0] === from[0] && step[5] <= from[5]),
  event: () => seek(isEvent),
  last: () => jump(last),
};
const KEYS = {
  Home: ACTIONS.first, ArrowLeft: ACTIONS.back, " ": ACTIONS.play, ArrowRight: ACTIONS.next, o: ACTIONS.over, e: ACTIONS.event,
  End: ACTIONS.last, PageUp: () => jump(view.step - 100), PageDown: () => jump(view.step + 100),
};

for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = action;
$("scrub").max = last;
$("scrub").oninput = () => jump(Number($("scrub").value));
$("speed").onchange = () => play(timer !== null);
onkeydown = event => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey || event.target === $("speed")) return;
  event.preventDefault();
  KEYS[event.key]();
};
onmouseover = ({ target }) => {
  const object = target.closest?.("[data-object]")?.dataset.object;
  document.querySelectorAll("[data-object]").forEach(each => each.classList.toggle("pointed", each.dataset.object === object));
};
onhashchange = () => jump((parseInt(location.hash.slice(1)) || 1) - 1);
onhashchange();
