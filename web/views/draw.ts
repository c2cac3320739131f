import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartDataset,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";

Chart.register(
  BarController,
  BarElement,
  LineController,
  LineElement,
  PointElement,
  CategoryScale,
  LinearScale,
  Tooltip,
);

const MAX_MARKED_POINTS = 100;
/** The space above the highest value, as a share of it. */
const HEADROOM = 0.05;
/** So that colour is not the only difference between lines. */
const POINT_STYLES = ["circle", "rectRot", "triangle", "rect"] as const;

export interface Series {
  name: string;
  /** A custom property of the page. */
  color: string;
  /** Null leaves a gap. */
  values: (number | null)[];
  /** Points that are incomplete are hollow, on a dashed line. */
  isOpen?: boolean[];
  /** The lines of each point's tooltip. */
  notes: string[][];
  onPick?(index: number): void;
}

export interface Drawing {
  kind: "line" | "bar";
  labels: string[];
  /** The titles of the tooltips, where they say more than the labels. */
  titles?: string[];
  series: Series[];
  formatValue(value: number): string;
  /** What no value can exceed, such as 1 for a rate. The axis does not either. */
  most?: number;
}

/** Returns a function that erases it. */
export function draw(canvas: HTMLCanvasElement, drawing: Drawing): () => void {
  const { kind, labels, titles = labels, series, formatValue, most = Number.POSITIVE_INFINITY } = drawing;
  const hasRoomAbove = series.every(({ values }) => values.every((value) => (value ?? 0) * (1 + HEADROOM) <= most));
  const color = (name: string) => resolveColor(canvas, name);
  const ticks = { color: color("--muted"), font: { family: getComputedStyle(canvas).fontFamily } };
  const chart = new Chart(canvas, {
    type: kind,
    data: { labels, datasets: series.map((own, index) => datasetOf(own, index, kind, color)) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", axis: series.length > 1 ? "xy" : "x", intersect: false },
      onClick: (_, [point]) => point && series[point.datasetIndex]?.onPick?.(point.index),
      scales: {
        x: {
          grid: { display: false },
          border: { color: color("--line-strong") },
          ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 24 },
        },
        y: {
          beginAtZero: true,
          grace: hasRoomAbove ? `${HEADROOM * 100}%` : 0,
          grid: { color: color("--line"), drawTicks: false },
          border: { display: false },
          ticks: {
            ...ticks,
            padding: 8,
            maxTicksLimit: 6,
            precision: kind === "bar" ? 0 : undefined,
            callback: (value) => formatValue(Number(value)),
          },
        },
      },
      plugins: {
        tooltip: {
          padding: 10,
          displayColors: false,
          titleFont: ticks.font,
          bodyFont: ticks.font,
          callbacks: {
            title: ([point]) => titles[point?.dataIndex ?? 0],
            label: ({ datasetIndex, dataIndex }) => series[datasetIndex]?.notes[dataIndex],
          },
        },
      },
    },
  });
  return () => chart.destroy();
}

function datasetOf(series: Series, index: number, kind: Drawing["kind"], color: (name: string) => string) {
  const { name, values, isOpen = [] } = series;
  const own = color(series.color);
  const surface = color("--surface");
  const common = { label: name, data: values, backgroundColor: own };
  if (kind === "bar") return { ...common, borderRadius: 3, categoryPercentage: 0.96 } satisfies ChartDataset<"bar">;
  return {
    ...common,
    borderColor: own,
    borderWidth: 2,
    pointStyle: POINT_STYLES[index % POINT_STYLES.length],
    pointRadius: values.length > MAX_MARKED_POINTS ? 1 : 3.5,
    pointHoverRadius: 6,
    pointBackgroundColor: values.map((_, point) => (isOpen[point] ? surface : own)),
    segment: {
      borderDash: ({ p0DataIndex, p1DataIndex }) => (isOpen[p0DataIndex] || isOpen[p1DataIndex] ? [4, 4] : undefined),
    },
  } satisfies ChartDataset<"line">;
}

/** A canvas understands neither var() nor light-dark(). */
function resolveColor(element: HTMLElement, name: string): string {
  element.style.color = `var(${name})`;
  return getComputedStyle(element).color;
}
