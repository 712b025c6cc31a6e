// The ids under which a store keeps a batch. An item's own part has no "/", and no "%" but in "%25" and "%2F", so
// no two batches, items or records share an id.

export const itemIdIn = (root: string, id: string): string => `${root}/${id.replace(/[%/]/g, encodeURIComponent)}`;

/** The inverse of `itemIdIn`. */
export const ownIdOf = (sprintId: string): string =>
  sprintId.slice(sprintId.lastIndexOf("/") + 1).replace(/%25|%2F/g, decodeURIComponent);

export const isItemOf = (root: string, sprintId: string): boolean => itemIdIn(root, ownIdOf(sprintId)) === sprintId;

/** Marks the batch, and has the notices. */
export const headIdOf = (root: string): string => `${root}/%batch`;

export const inputsIdOf = (root: string): string => `${root}/%inputs`;

/** Why an item's latest run threw. It is apart from the item's sprint, which may not have begun. */
export const errorIdOf = (sprintId: string): string => `${sprintId}/%error`;
