// What a page does without asking the server. It is sent with every page, and set up once.
if (!window.lesionbench) {
  window.lesionbench = true;

  // Streamlit follows the history, and that is far quicker than loading the whole application again.
  const go = (address) => {
    history.pushState({}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
  };

  // The file is in the page, so that a download never depends on what the server still holds.
  const save = ({ file, content }) => {
    const link = document.createElement("a");
    const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
    link.href = URL.createObjectURL(new Blob([bytes]));
    link.download = file;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  };

  // All the pictures of the viewer zoom together, around the pointer.
  const aim = (frame, event) => {
    const box = frame.getBoundingClientRect();
    const viewer = frame.closest(".viewer");
    viewer.style.setProperty("--x", `${(100 * (event.clientX - box.left)) / box.width}%`);
    viewer.style.setProperty("--y", `${(100 * (event.clientY - box.top)) / box.height}%`);
    return viewer;
  };
  const NEXT_ZOOM = { "": 2.5, 2.5: 6, 6: "" };

  document.addEventListener("click", (event) => {
    const link = event.target.closest(".lb a[href]:not([rel])");
    const button = event.target.closest(".lb [data-file]");
    const frame = event.target.closest(".viewer .frame");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      go(link.href);
    } else if (button) {
      save(button.dataset);
    } else if (frame) {
      const { style } = event.detail ? aim(frame, event) : frame.closest(".viewer");
      style.setProperty("--zoom", NEXT_ZOOM[style.getPropertyValue("--zoom")]);
    }
  });

  document.addEventListener("pointermove", (event) => {
    const frame = event.target.closest?.(".viewer .frame");
    if (frame) aim(frame, event);
  });

  // A plot of images names the viewer's address, and each of its points has an image's ID.
  const open = (plot) => (click) => {
    const [viewer, image] = [plot.layout.meta, click.points[0].customdata];
    if (viewer && image) go(`${viewer}&image=${encodeURIComponent(image)}`);
  };
  document.addEventListener("pointerover", (event) => {
    const plot = event.target.closest?.(".js-plotly-plot");
    if (!plot?.layout?.meta) return;
    plot.removeListener("plotly_click", (plot.opener ??= open(plot)));
    plot.on("plotly_click", plot.opener);
  });
}
