// Brings the page in line with a newer copy of itself, keeping what is typed, unfolded and scrolled.

// A node with an id is only ever updated from the node with that id, so a button never changes its meaning.
function patchChildren(shown, wanted) {
  const named = new Map([...shown.children].filter((node) => node.id).map((node) => [node.id, node]));
  const staying = new Set([...wanted.children].map((node) => node.id));
  for (const [id, node] of named) if (!staying.has(id)) node.remove();
  let place = shown.firstChild;
  for (const next of [...wanted.childNodes]) {
    const twin = next.id ? named.get(next.id) : nextUnnamed(place, next);
    named.delete(next.id);
    if (!twin) {
      shown.insertBefore(next, place);
      continue;
    }
    while (place !== twin && place?.nodeType === Node.TEXT_NODE) {
      place = place.nextSibling;
      (place?.previousSibling ?? shown.lastChild).remove();
    }
    if (twin === place) place = place.nextSibling;
    else shown.insertBefore(twin, place);
    patchNode(twin, next);
  }
  while (place) {
    const gone = place;
    place = place.nextSibling;
    gone.remove();
  }
}

function nextUnnamed(place, like) {
  while (place && like.nodeType !== Node.TEXT_NODE && place.nodeType === Node.TEXT_NODE) place = place.nextSibling;
  return place && !place.id && place.nodeName === like.nodeName ? place : null;
}

function patchNode(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = wanted.nodeValue;
    return;
  }
  const readers = (name) => ["open", "disabled", "src"].includes(name);
  for (const { name } of [...shown.attributes]) if (!readers(name) && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (!readers(name)) shown.setAttribute(name, value);
  patchChildren(shown, wanted);
}
