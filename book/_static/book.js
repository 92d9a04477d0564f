// A formula too wide for the screen shrinks to fit, since nothing would show that it scrolls.
const SMALLEST_SCALE = 0.6;

function fitFormulas() {
  for (const box of document.querySelectorAll("div.math")) {
    box.style.fontSize = "";
    const width = box.querySelector("mjx-math")?.offsetWidth;
    if (width > box.clientWidth) {
      box.style.fontSize = `${Math.max(SMALLEST_SCALE, (0.98 * box.clientWidth) / width)}em`;
    }
  }
}

addEventListener("load", () => window.MathJax?.startup?.promise.then(fitFormulas));
addEventListener("resize", fitFormulas);
