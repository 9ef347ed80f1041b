"use strict";
// Text goes into the page only as text nodes, so that no name or label can become markup.
const find = (selector) => document.querySelector(selector);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}
