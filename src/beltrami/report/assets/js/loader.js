// The page's one script element. It gives each module an address of its own, and runs main.js.
// A page on a disk may import no other file, so the modules' sources lie in the page.

document.documentElement.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

addEventListener("DOMContentLoaded", async () => {
  const sources = JSON.parse(document.querySelector("#modules").textContent);
  const addresses = new Map();

  function addressOf(name) {
    if (!addresses.has(name)) {
      const linked = sources[name].replace(/ from "(\.[^"]+)";/g, (_, path) => {
        const imported = new URL(path, `file:///${name}`).pathname.slice(1);
        return ` from "${addressOf(imported)}";`;
      });
      const module = new Blob([`${linked}\n//# sourceURL=${name}`], { type: "text/javascript" });
      addresses.set(name, URL.createObjectURL(module));
    }
    return addresses.get(name);
  }

  const status = document.querySelector("#status");
  status.textContent = "Drawing…";
  try {
    const { start } = await import(addressOf("main.js"));
    await start();
  } catch (error) {
    status.textContent = `This browser could not draw the map (${error.message}). Try a newer one.`;
    throw error;
  }
});
