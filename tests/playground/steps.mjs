// What a person does on the page, and reads from it.

export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
export const field = (scope, label) => scope.getByLabel(label, { exact: true }).filter({ visible: true });
export const showTab = (page, name) => page.getByRole('tab', { name, exact: true }).click();
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const result = (page) => page.getByRole('region', { name: 'Result' });

export const choose = (page, name) =>
  page
    .getByRole('tabpanel')
    .getByRole('button')
    .filter({ has: page.getByText(name, { exact: true }) })
    .click();

export async function fillIn(scope, values) {
  for (const [label, value] of Object.entries(values)) await field(scope, label).fill(value);
}

export async function call(page, tool, values = {}) {
  await choose(page, tool);
  await fillIn(page, values);
  await press(page, 'Call');
}

/** Fills in the dialog for a new server. `more` may set the rest of it. */
export async function addServer(page, values, more) {
  await press(page, 'Add server');
  const dialog = page.getByRole('dialog');
  await fillIn(dialog, values);
  await more?.(dialog);
  await press(dialog, 'Connect');
}

/** All the text of the wire log, with every row opened. */
export const wireText = (page) =>
  page.getByRole('region', { name: 'Wire log' }).evaluate(async (log) => {
    for (const row of log.querySelectorAll('details')) row.open = true;
    while (log.querySelector('.exchange:empty')) await new Promise(requestAnimationFrame);
    return log.textContent;
  });

export const storedText = (page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));
