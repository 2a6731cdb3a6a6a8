import { answer } from '../check.js';
import { exercise } from '../exercise.js';

answer(exercise);
