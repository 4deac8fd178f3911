const TOTAL = '.reduce((sum, text) => sum + text.length, 0)'
const range = (length) => `Array.from({ length: ${length} }, (_, i) => i)`

export const WORKLOADS = [
  {
    name: 'One call, start to disposal',
    target: 10,
    warmUps: 10,
    samples: 31,
    expected: 2048,
    script: "return (await agent('one')).length",
  },
  {
    name: '`parallel`, 1,000 calls',
    target: 4,
    warmUps: 10,
    samples: 31,
    expected: 2048e3,
    script: `return (await parallel(${range(1000)}.map((i) => () => agent('item ' + i))))${TOTAL}`,
  },
  {
    name: '`pipeline`, 4,000 items × 3 stages',
    target: 4,
    warmUps: 3,
    samples: 15,
    expected: 4 * 2048e3,
    script: `return (await pipeline(${range(4000)}, (i) => agent('read ' + i), (text) => agent('check ' + text.slice(0, 40)), (text) => agent('sum ' + text.slice(0, 40))))${TOTAL}`,
  },
  {
    name: '1,000 calls in sequence',
    target: 2,
    warmUps: 10,
    samples: 31,
    expected: 2048e3,
    script:
      "let sum = 0; for (let i = 0; i < 1000; i++) sum += (await agent('item ' + i)).length; return sum",
  },
  {
    name: 'Pure computation in the script',
    warmUps: 2,
    samples: 5,
    expected: 5000,
    script: `const rows = ${range(100_000)}.map((i) => ({ file: 'src/' + ((i * 7919) % 5000) + '.ts', line: i }))
      rows.sort((a, b) => (a.file < b.file ? -1 : a.file > b.file ? 1 : a.line - b.line))
      return new Set(JSON.parse(JSON.stringify(rows)).map(({ file }) => file)).size`,
  },
]
