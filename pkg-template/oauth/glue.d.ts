declare module '#glue' {
  export function signOut(handle: ClientHandle): Task;
}
