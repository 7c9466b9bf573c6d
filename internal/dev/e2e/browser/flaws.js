// Lists what would keep someone from reading or using the page.
(() => {
  const flaws = [];
  const root = document.documentElement;
  const name = (element) => element.outerHTML.slice(0, 80);
  if (root.scrollWidth > root.clientWidth) flaws.push(`the page is ${root.scrollWidth}px wide`);
  if (document.querySelectorAll("h1").length !== 1) flaws.push("the page needs one h1");
  const forbidden = document.querySelector("script:not([src^='/static/']), style, [style]");
  if (forbidden) flaws.push(`the content security policy forbids ${name(forbidden)}`);
  for (const text of document.querySelectorAll("main p, main td, main dd, main li")) {
    if (/\d-\d\dT\d\d:\d\d/.test(text.innerText)) flaws.push(`a raw time: ${name(text)}`);
  }
  for (const field of document.querySelectorAll("input:not([type=hidden]), select, textarea")) {
    if (field.labels.length === 0) flaws.push(`no label: ${name(field)}`);
  }

  // The contrast of WCAG 2, level AA.
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((v) => v / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const background = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(element.parentElement) : colour;
  };
  for (const element of document.body.querySelectorAll("*")) {
    const hasText = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (!hasText || !element.checkVisibility() || element.matches(".unseen, .skip")) continue;
    const [dim, bright] = [getComputedStyle(element).color, background(element)].map(luminance).sort((a, b) => a - b);
    if ((bright + 0.05) / (dim + 0.05) < 4.5) flaws.push(`low contrast: ${name(element)}`);
    const card = element.closest(".card:not(.scroll)");
    if (card && element.getBoundingClientRect().right > card.getBoundingClientRect().right) flaws.push(`cut off: ${name(element)}`);
  }

  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  if (dark !== luminance(background(document.body)) < 0.5) flaws.push("the page does not follow the colour scheme");
  return flaws;
})()
