// Limits the open event streams across all tabs, because a browser allows only 6 HTTP/1.1 connections per host.
// Leases are in localStorage, since Web Locks need a secure context and a class connects over plain HTTP.

import { createStorageItem } from "./storage.js";

export const MAX_OPEN_STREAMS = 2;
const LEASE_DURATION_MS = 3000;

const slots = Array.from({ length: MAX_OPEN_STREAMS }, (_, index) =>
  createStorageItem(`stream lease ${index}`, "localStorage"),
);

/** If two tabs take one slot at once, the last write wins, and the other tab's next `acquireLease` fails. */
export function createStreamLease() {
  const holder = Math.random();
  const findOwnSlot = () => slots.find((slot) => slot.readValue()?.holder === holder);
  // The absolute value also expires a lease that was written before the clock was set back.
  const getAge = (slot) => Math.abs(Date.now() - (slot.readValue()?.time ?? -Infinity));

  /** Acquire or renew the lease, and return whether it is held. */
  function acquireLease() {
    const slot = findOwnSlot() ?? slots.find((candidate) => getAge(candidate) > LEASE_DURATION_MS);
    if (slot && getAge(slot) > LEASE_DURATION_MS / 3) slot.writeValue({ holder, time: Date.now() });
    return Boolean(findOwnSlot());
  }

  return { acquireLease, releaseLease: () => findOwnSlot()?.writeValue(undefined) };
}
