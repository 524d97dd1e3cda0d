// Wording, elements and lists that know nothing of the run. Names reach the page only as text nodes.
// The scripts are joined in the order of html.cpp, so this first line of code holds for all.
"use strict";

const byId = (id) => document.getElementById(id);
const range = (first, end) => Array.from({ length: end - first }, (_, index) => first + index);
const commas = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

function scaled(amount, units) {
  let unit = 0;
  for (; amount >= 999.5 && unit < units.length - 1; unit++) amount /= 1000;
  return `${unit === 0 || amount >= 999.5 ? Math.round(amount) : amount.toPrecision(3)} ${units[unit]}`;
}
const readableBytes = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB", "EB"]);
const readableTime = (seconds) => scaled(seconds * 1e9, ["ns", "\u00b5s", "ms", "s"]);

/** An element. Strings among `children` become text. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** A cell that shows all of its text on hover. */
const cell = (className, text) => Object.assign(make("span", className, text), { title: text });

/** Names differ most at their ends, so a long one loses its start. */
const nameCell = (text) => Object.assign(make("span", "name", make("bdi", "", text)), { title: text });

function painted(className, colour) {
  const element = make("span", className);
  element.style.background = `var(${colour})`;
  return element;
}

/** A list that makes only the rows in sight. */
class List {
  static ROW = 26;
  /** Browsers cap an element's height, so a longer list scrolls faster instead. */
  static TALLEST = 8e6;

  constructor(element, makeRow) {
    Object.assign(this, { element, makeRow, items: [], rows: make("div", "") });
    this.spacer = element.appendChild(make("div", "", this.rows));
    element.addEventListener("scroll", () => this.draw());
  }

  show(items) {
    this.items = items;
    this.spacer.style.height = `${clamp(items.length * List.ROW, List.ROW, List.TALLEST)}px`;
    this.element.scrollTop = 0;
    this.draw();
  }

  draw() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const hidden = Math.max(0, this.items.length * List.ROW - clientHeight);
    const offset = (hidden * Math.max(0, scrollTop)) / Math.max(1, scrollHeight - clientHeight);
    const first = Math.floor(offset / List.ROW);
    const inSight = this.items.slice(first, first + Math.ceil(clientHeight / List.ROW) + 1);
    this.rows.style.transform = `translateY(${first * List.ROW - offset}px)`;
    this.rows.replaceChildren(...inSight.map((item, index) => {
      const row = this.makeRow(item);
      row.classList.toggle("odd", (first + index) % 2 === 1);
      return row;
    }));
  }
}
