// The facade's side of tasks.rs.
import { releaseAll } from '../../json/web.js';
import { cancelAll, onSettled } from '../host.js';

/** @type {{ wake(task: number): void, spawn(task: number): void, settle(slot: number, outcome: number): void }} */
let driver;

/** Drops what an earlier instance left, and gives the function that cancels all timers and requests. @param {typeof driver} given */
export function install(given) {
  cancelAll();
  releaseAll();
  driver = given;
  onSettled(given.settle);
  return cancelAll;
}

/** @param {number} task */
export const wakeTask = (task) => driver.wake(task);

/** @param {number} task */
export const spawnTask = (task) => driver.spawn(task);
