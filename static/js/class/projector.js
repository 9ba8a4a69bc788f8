// The invitation for a projector: a QR code, a short URL and the class code.

import { copyText } from "../components/clipboard.js";
import { getElement, renderOnChange, setOptions, setText } from "../dom.js";
import { formatPlural } from "../format.js";
import { state, updateState } from "./state.js";

const addressSelect = getElement("network-choice");

function getSelectedInvitation() {
  const { invitations } = state.classroom;
  return invitations.find(({ address }) => address === state.selectedAddress) ?? invitations[0];
}

export function renderProjector() {
  const { invitations, code } = state.classroom;
  const { address, qr } = getSelectedInvitation();
  const options = invitations.map((invitation) => ({ id: invitation.address, name: invitation.address }));
  renderOnChange(addressSelect, [JSON.stringify(options)], () => setOptions(addressSelect, options, address));
  addressSelect.parentElement.hidden = options.length < 2;
  renderOnChange(getElement("qr"), [qr], (image) => (image.src = qr));
  setText(getElement("short-address"), `${address.replace("http://", "")}/join`);
  setText(getElement("class-code"), `${code.slice(0, 3)} ${code.slice(3)}`);
  // Only the count: an offensive nickname would be projected before the teacher has seen it.
  const studentCount = state.people.length;
  setText(
    getElement("joined"),
    studentCount ? `${formatPlural(studentCount, "student")} joined` : "Nobody has joined yet",
  );
}

addressSelect.addEventListener("input", () => updateState({ selectedAddress: addressSelect.value }));
getElement("copy-invitation").addEventListener("click", ({ target }) => {
  if (state.classroom) copyText(getSelectedInvitation().link, target);
});
for (const button of document.querySelectorAll("[data-projects]")) {
  button.hidden = !button.requestFullscreen;
  button.addEventListener("click", () => getElement(button.dataset.projects).requestFullscreen());
}
