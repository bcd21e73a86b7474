// Paths are relative to the repository's root, where `npm run lint` runs.

import js from '@eslint/js';
import globals from 'globals';

const parsesMarkup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'createContextualFragment', 'srcdoc'];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'max-lines': ['error', 400],
      'no-restricted-properties': ['error', ...parsesMarkup.map((property) => ({ property, message: 'Build elements with lib/dom.js.' }))],
    },
  },
  {
    files: ['web/**'],
    ignores: ['web/static/js/lib/api.js'],
    rules: { 'no-restricted-globals': ['error', ...['fetch', 'XMLHttpRequest'].map((name) => ({ name, message: 'Use lib/api.js.' }))] },
  },
  { files: ['test/**'], languageOptions: { globals: globals.node } },
];
