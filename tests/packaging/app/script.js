import { exercise } from './exercise.js';

exercise(process.argv[2]).then((outcome) => console.log(JSON.stringify(outcome)));
