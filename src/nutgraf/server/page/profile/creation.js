/** @file The form for a new profile. */

import { createAction } from "../shell/actions.js";
import { callApi } from "../shell/api.js";
import { createElement } from "../shell/dom.js";
import { getProfileName, loadProfileNames } from "../shell/profiles.js";
import { navigate } from "../shell/router.js";
import { createBioField, createNameField } from "./identity.js";
import { createTrashSection } from "./trash.js";

const FIRST_PROFILE_NAME = "me";

/**
 * Build the form, followed by the deleted profiles.
 *
 * @param {HTMLElement} root The empty container.
 * @param {import("../shell/router.js").Route} route The route.
 */
export async function mountCreationForm(root, route) {
  const [names, trashSection] = await Promise.all([
    callApi("GET", "profiles", null, route.signal),
    createTrashSection(route.signal),
  ]);
  const bioField = createBioField();
  const nameField = createNameField(names.length ? "" : FIRST_PROFILE_NAME);
  const createProfile = async () => {
    const profile = await callApi("POST", "profiles", { name: nameField.value, bio: bioField.value });
    // If the user has left during the request, the mounted view keeps its profile.
    await loadProfileNames(route.signal.aborted ? (getProfileName() ?? "") : profile.name);
    if (!route.signal.aborted) await navigate("#profile", { replace: true });
  };
  const form = createElement(
    "form",
    { className: "stack", onsubmit: createAction(createProfile) },
    createElement(
      "div",
      {},
      createElement("h1", {}, "Tell nutgraf about yourself"),
      createElement(
        "p",
        { className: "note" },
        "A line or two will do. What you like becomes an interest, and what you dislike is muted.",
      ),
    ),
    createElement("label", {}, "Bio", bioField),
    createElement(
      "div",
      { className: "row align-end" },
      createElement("label", {}, "Name", nameField),
      createElement("button", { className: "primary" }, "Create profile"),
      getProfileName() && createElement("a", { className: "button", href: "#profile" }, "Cancel"),
    ),
  );
  root.append(createElement("div", { className: "narrow" }, form, trashSection));
}
