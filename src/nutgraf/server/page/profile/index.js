/** @file The Profile view: `#profile`, `#profile/new` and `#profile/ratings?page=2`. */

import { createElement } from "../shell/dom.js";
import { getProfileName } from "../shell/profiles.js";
import { ProfileClient } from "./client.js";
import { mountCreationForm } from "./creation.js";
import { createEntrySections, createLearnedSections } from "./entries.js";
import { createBioSection, createNameHeading } from "./identity.js";
import { createLatestRatings, mountRatingPages } from "./ratings.js";
import { createDeleteButton, createTrashSection } from "./trash.js";

/**
 * A part of the view that follows the profile.
 *
 * @typedef {object} Section
 * @property {HTMLElement | HTMLElement[]} element Its content.
 * @property {(profile: object) => any} render Shows a profile from the API. It may be async.
 */

/**
 * Build the view.
 *
 * @param {HTMLElement} root The empty container.
 * @param {import("../shell/router.js").Route} route The route.
 */
export async function mount(root, route) {
  const name = getProfileName();
  if (!name || route.segments[0] === "new") return mountCreationForm(root, route);
  const client = ProfileClient.forName(name);
  if (route.segments[0] === "ratings") return mountRatingPages(root, route, client);

  const mainSections = [createNameHeading(client, route.signal), createBioSection(client), ...createEntrySections(client)];
  const asideSections = [...createLearnedSections(client), createLatestRatings(client, route.signal)];
  const renderProfile = (profile) =>
    Promise.all([...mainSections, ...asideSections].map(({ render }) => render(profile)));
  const [trashSection] = await Promise.all([
    createTrashSection(route.signal),
    client.fetchProfile(route.signal).then(renderProfile),
  ]);
  client.addEventListener("change", ({ detail }) => renderProfile(detail), { signal: route.signal });

  const newLink = createElement("a", { className: "button", href: "#profile/new" }, "New profile");
  root.append(
    createElement(
      "div",
      { className: "with-aside" },
      createElement(
        "div",
        {},
        mainSections.map(({ element }) => element),
      ),
      createElement(
        "div",
        { className: "profile-aside" },
        asideSections.map(({ element }) => element),
      ),
    ),
    createElement("div", { className: "row profile-actions" }, newLink, createDeleteButton(client)),
    trashSection,
  );
}
