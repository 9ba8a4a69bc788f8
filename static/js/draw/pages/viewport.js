// An upright page image inside a frame that shows part of it.

import { createElement } from "../../dom.js";

export class Viewport {
  overlay = createElement("div.boxes");
  #image = createElement("img", { draggable: "false" });
  #element = createElement("div.stage", {}, this.#image, this.overlay);
  #uprightSize = [1, 1];

  constructor(frame, altText) {
    this.frame = frame;
    this.#image.alt = altText;
    frame.prepend(this.#element);
  }

  /** `picture` is the server's rendering, because browsers cannot decode or orient every format. */
  setPicture(picture, rotation) {
    this.#element.hidden = !picture;
    if (!picture) return this.overlay.replaceChildren();
    if (this.picture !== picture) this.#image.src = picture.url;
    Object.assign(this, { picture, rotation });
    this.#uprightSize = rotation % 180 ? [picture.height, picture.width] : [picture.width, picture.height];
    this.#element.classList.toggle("sideways", rotation % 180 > 0);
    this.#image.style.rotate = `${rotation}deg`;
  }

  get frameSize() {
    return [this.frame.clientWidth, this.frame.clientHeight];
  }

  /** Return the page size in pixels at which a region of normalized `regionSize` just fits the frame. */
  getFittedSize(regionSize) {
    const scale = Math.min(
      ...this.frameSize.map((length, axis) => length / (regionSize[axis] * this.#uprightSize[axis])),
    );
    return this.#uprightSize.map((length) => length * scale);
  }

  /** Set the page `size` in pixels, and put its normalized point `center` at the center of the frame. */
  positionPage(size, center) {
    const [left, top] = this.frameSize.map((length, axis) => length / 2 - center[axis] * size[axis]);
    const lengths = { left, top, "--stage-width": size[0], "--stage-height": size[1] };
    for (const [name, pixels] of Object.entries(lengths)) this.#element.style.setProperty(name, `${pixels}px`);
  }
}
