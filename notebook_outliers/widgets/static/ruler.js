function render({ model, el }) {
  let timer;
  const report = () => {
    if (el.clientWidth > 0 && el.clientHeight > 0) {
      model.set("size", [el.clientWidth, el.clientHeight]);
      model.save_changes();
    }
  };
  const observer = new ResizeObserver(() => {
    clearTimeout(timer);
    // The first size is wanted at once, and later ones when the window has stopped moving.
    timer = setTimeout(report, timer === undefined ? 0 : 80);
  });
  observer.observe(el);
  return () => {
    clearTimeout(timer);
    observer.disconnect();
  };
}

export default { render };
