import { load, save } from './saved.ts';
import { iconButton } from './widgets.ts';

/** The page follows the system until this is pressed. */
export function themeButton(): HTMLElement {
  const { dataset } = document.documentElement;
  dataset.theme = load<string>('theme') ?? '';
  return iconButton('theme', 'Switch between light and dark', () => {
    const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    save('theme', (dataset.theme = isDark ? 'light' : 'dark'));
  });
}
