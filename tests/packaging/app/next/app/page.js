'use client';

import { useEffect } from 'react';
import { exercise } from '../../exercise.js';

export default function Page() {
  useEffect(() => {
    globalThis.places = { page: exercise };
  }, []);
  return <p>Ready</p>;
}
