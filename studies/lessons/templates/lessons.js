// Controls only choose among the frames in the page. Nothing is computed here.
for (const explorer of document.querySelectorAll(".explorer")) {
  const frames = [...explorer.querySelectorAll(".panels")];
  const controls = [...explorer.querySelectorAll(".control")].map((element) =>
    element.matches(".slider") ? slider(element) : choice(element),
  );

  function show() {
    const chosen = controls.reduce((index, control) => index * control.count + control.read(), 0);
    frames.forEach((frame, index) => (frame.hidden = index !== chosen));
    const caption = frames[chosen].querySelector("template").content.cloneNode(true);
    explorer.querySelector("figcaption").replaceChildren(caption);
  }

  function choice(element) {
    const read = () => Number(element.querySelector(":checked").value);
    return { count: element.querySelectorAll("input").length, read };
  }

  function slider(element) {
    const input = element.querySelector("input");
    const buttons = element.querySelectorAll("button");
    const names = JSON.parse(element.dataset.names);
    const clicks = JSON.parse(element.dataset.clicks);
    const move = (index) => {
      input.value = index;
      show();
    };
    for (const button of buttons) {
      button.addEventListener("click", () => move(input.valueAsNumber + Number(button.dataset.step)));
    }
    if (clicks.length) {
      explorer.classList.add("clickable");
      explorer.addEventListener("click", (event) => {
        if (!event.target.matches("img")) return;
        const distances = clicks.map((at) => Math.abs(at - event.offsetX / event.target.width));
        move(distances.indexOf(Math.min(...distances)));
      });
    }
    function read() {
      const index = input.valueAsNumber;
      element.querySelector("strong").textContent = names[index];
      input.setAttribute("aria-valuetext", names[index]);
      // A button that is really disabled would drop the keyboard's focus.
      buttons[0].setAttribute("aria-disabled", index === 0);
      buttons[1].setAttribute("aria-disabled", index === names.length - 1);
      return index;
    }
    return { count: names.length, read };
  }

  explorer.addEventListener("input", show);
  show();
}

// A page prints the answers that are open.
for (const button of document.querySelectorAll(".printing button")) {
  button.parentElement.hidden = false;
  button.addEventListener("click", () => {
    for (const answer of document.querySelectorAll("#exercises details")) {
      answer.open = button.dataset.answers === "true";
    }
    print();
  });
}
