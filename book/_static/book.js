// A formula too wide for the screen shrinks to fit, since nothing would show that it scrolls.
const SMALLEST_SCALE = 0.6;
const PUNCTUATION_WIDTH = 8;

function fitFormulas() {
  const formulas = [...document.querySelectorAll("div.math, :not(td, th) > p span.math")];
  formulas.forEach((formula) => (formula.style.fontSize = ""));
  const scales = formulas.map(
    (formula) =>
      (formula.closest("div.math, p").clientWidth - PUNCTUATION_WIDTH) /
      formula.querySelector("mjx-math")?.offsetWidth,
  );
  scales.forEach((scale, i) => {
    if (scale < 1) formulas[i].style.fontSize = `${Math.max(SMALLEST_SCALE, scale)}em`;
  });
}

addEventListener("load", () => window.MathJax?.startup?.promise.then(fitFormulas));

// A phone changes its height during a scroll, as the address bar hides. Only the width matters.
let lastWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== lastWidth) fitFormulas();
  lastWidth = innerWidth;
});
